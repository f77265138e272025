"""The Zulip adapter."""
