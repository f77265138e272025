"""The only door: decides what becomes of every message."""
