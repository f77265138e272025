"""Grants and route matching, as pure functions."""
