"""The Slack adapter: events by Socket Mode, everything else by the Web API."""
