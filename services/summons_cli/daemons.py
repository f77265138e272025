"""`summons up` and `summons serve`."""

import asyncio
import gc
import os
import resource
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import timedelta
from functools import partial
from importlib import import_module
from pathlib import Path

import structlog

from summons_cli import terminal
from summons_cli.config import warnings
from summons_cli.deployments import LISTEN_FILE, from_environment
from summons_cli.hosting import host
from summons_cli.private import claim, instance_key, private_nats, private_postgres
from summons_cli.registry import PLATFORMS, SERVICES, module_of
from summons_cli.responses import check_once_connected
from summons_core import limits
from summons_core.clock import Clock
from summons_core.errors import TryAgain
from summons_core.resources import Config
from summons_core.tasks import cancel, together
from summons_service.http import bind, url_of
from summons_service.runtime import Deployment, Runtime

# At Python's 700, a busy process moves the objects of turns under way into the old generation.
_ALLOCATIONS_PER_COLLECTION = 20_000
_OPEN_FILES = 65_536
_RECONNECT_SECONDS = 0.2

log = structlog.get_logger()


async def up(config: Config, data: Path, listen: str) -> None:
    _allow_many_files()
    async with AsyncExitStack() as stack:
        stack.enter_context(claim(data))
        listener = stack.enter_context(bind(listen))
        database_url, nats_url = await _start_servers(stack, data, config)
        deployment = Deployment(
            database_url=database_url,
            nats_url=nats_url,
            key=os.environ.get("SUMMONS_KEY") or instance_key(data),
            data=data,
            listen_url=url_of(listener),
            admin_token=os.environ.get("SUMMONS_ADMIN_TOKEN"),
        )
        (data / LISTEN_FILE).write_text(deployment.listen_url)
        runtime = await _connect(stack, deployment)
        await runtime.clock.insist(partial(runtime.apply, config))
        _welcome(runtime)
        await together(host(runtime, SERVICES, listener), check_once_connected(runtime))


async def serve(service: str, data: Path, listen: str) -> None:
    deployment = from_environment(data)
    _allow_many_files()
    _import([] if service in PLATFORMS else [service])
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(bind(listen))
        runtime = await _connect(stack, replace(deployment, listen_url=url_of(listener)))
        await host(runtime, [service], listener)


async def _connect(stack: AsyncExitStack, deployment: Deployment) -> Runtime:
    """A server may be starting too, or starting again."""
    clock, said = Clock(), ""
    give_up_at = clock.now() + timedelta(seconds=limits.SERVER_START_SECONDS)
    while True:
        try:
            return await stack.enter_async_context(Runtime.open(deployment, clock))
        except TryAgain as error:
            if clock.now() > give_up_at:
                raise
            if said != str(error):
                log.warning("waiting for a server", problem=(said := str(error)))
            await clock.sleep(_RECONNECT_SECONDS)


def _allow_many_files() -> None:
    """Each open page, model call and sandbox takes descriptors, and a shell allows only 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))


async def _start_servers(stack: AsyncExitStack, data: Path, config: Config) -> tuple[str, str]:
    """The servers start, and a new database is made, while the services are being imported."""
    configured = {room.platform for room in config.rooms.values()}
    needed = [name for name in SERVICES if name not in PLATFORMS or name in configured]
    imports = asyncio.create_task(asyncio.to_thread(_import, needed))
    try:
        database_url = await stack.enter_async_context(private_postgres(data))
        nats_url = await stack.enter_async_context(private_nats(data))
        await imports
    finally:
        await cancel([imports])
    return database_url, nats_url


def _import(services: list[str]) -> None:
    # What imports make lives for good, so looking for garbage in it is wasted, now and later.
    gc.disable()
    try:
        for name in services:
            import_module(module_of(name))
    finally:
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        gc.enable()


def _welcome(runtime: Runtime) -> None:
    config = runtime.settings.config
    terminal.say(f"Summons is up at {runtime.deployment.listen_url}")
    for name, link in config.chat_links.items():
        assert link.token
        terminal.say(f"Web chat ({name}): {runtime.public_url}/chat/{link.token.reveal()}/")
    for warning in warnings(config):
        terminal.warn(warning)
