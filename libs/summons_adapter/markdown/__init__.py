"""Agents write Markdown. This is what every adapter needs to do with it."""
