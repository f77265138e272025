"""Lets strangers in: by an invite, or through a gate."""
