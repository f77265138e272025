"""The Postgres and NATS that `summons up` keeps to itself, under its data folder."""

from summons_cli.private.folder import claim, instance_key, running_instance, server_pid
from summons_cli.private.nats import private_nats
from summons_cli.private.postgres import private_postgres

__all__ = [
    "claim",
    "instance_key",
    "private_nats",
    "private_postgres",
    "running_instance",
    "server_pid",
]
