"""Benchmarks of the installed command against instant stand-ins. `make bench` runs them."""
