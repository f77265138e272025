"""The `summons` command, and the one place that wires services together."""

from pathlib import Path

DEFAULT_CONFIG = Path("summons.toml")
DEFAULT_DATA = Path("data")
