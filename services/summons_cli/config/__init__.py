"""From a TOML file and the environment to a checked `Config`."""

from summons_cli.config.advice import warnings
from summons_cli.config.loader import default_config, load

__all__ = ["default_config", "load", "warnings"]
