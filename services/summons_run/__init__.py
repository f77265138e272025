"""Runs agents: turns, models, the tool gateway and the tools."""
