"""A bubblewrap sandbox with no network."""
