"""Finds the instance that a command is about."""

import os
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from summons_cli import DEFAULT_DATA
from summons_cli.private import instance_key, running_instance
from summons_core.clock import Clock
from summons_core.errors import FixSetup
from summons_service.runtime import Deployment, Runtime

LISTEN_FILE = "http.url"


def from_environment(data: Path) -> Deployment:
    replicas = os.environ.get("SUMMONS_NATS_REPLICAS", "1")
    if replicas not in ("1", "3", "5"):
        raise FixSetup("SUMMONS_NATS_REPLICAS must be 1, 3 or 5.")
    return Deployment(
        database_url=_required("SUMMONS_DATABASE_URL", "postgresql://user:password@host/database"),
        nats_url=_required("SUMMONS_NATS_URL", "nats://user:password@host:4222"),
        key=_required("SUMMONS_KEY", "the output of `openssl rand -hex 32`"),
        data=data,
        admin_token=os.environ.get("SUMMONS_ADMIN_TOKEN"),
        nats_replicas=int(replicas),
    )


def reach(data: Path | None) -> AbstractAsyncContextManager[Runtime]:
    """The instance on `data`; else the one in the environment; else the one in ./data."""
    if data is None and "SUMMONS_DATABASE_URL" in os.environ:
        return Runtime.open(from_environment(DEFAULT_DATA), Clock())
    data = data or DEFAULT_DATA
    database_url, nats_url = running_instance(data)
    key = os.environ.get("SUMMONS_KEY") or instance_key(data)
    listening = data / LISTEN_FILE
    if not listening.exists():
        raise FixSetup(f"Summons is still starting on {data}; try again in a moment.")
    deployment = Deployment(
        database_url=database_url,
        nats_url=nats_url,
        key=key,
        data=data,
        listen_url=listening.read_text(),
    )
    return Runtime.open(deployment, Clock())


def _required(variable: str, example: str) -> str:
    if value := os.environ.get(variable):
        return value
    raise FixSetup(f"{variable} is not set; set it to {example}.")
