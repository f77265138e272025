"""This process's copy of the configuration, with what is derived from it."""

from msgspec import structs

from summons_core.resources import secrets_in
from summons_core.secret import Redactor
from summons_policy.grants import Grants
from summons_policy.routes import Routes
from summons_store.resources import FROM_FILE, Catalog


class Settings:
    """Never changes: a new version replaces it whole."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.version = catalog.version
        self.config = config = catalog.config()
        self.grants = Grants(config.grants, config.roles)
        filed = catalog.sources("routes").count(FROM_FILE)
        self.routes = Routes(config.routes[:filed], config.routes[filed:])
        # These two lists are the long ones, and hold no secret.
        self.redact = Redactor.of(secrets_in(structs.replace(config, grants=(), routes=())))
