"""This process's copy of the configuration, with what is derived from it."""

from summons_core.resources import Config, secrets_in
from summons_core.secret import Redactor
from summons_policy.grants import Grants
from summons_policy.routes import Routes


class Settings:
    """Never changes: a new version replaces it whole."""

    def __init__(self, version: int, config: Config) -> None:
        self.version = version
        self.config = config
        self.grants = Grants(config.grants)
        self.routes = Routes(config.routes)
        self.redact = Redactor.of(secrets_in(config))
