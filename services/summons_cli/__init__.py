"""The `summons` command, and the one place that wires services together."""
