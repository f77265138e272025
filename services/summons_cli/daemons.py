"""`summons up` and `summons serve`."""

import asyncio
import gc
import os
from contextlib import AsyncExitStack
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from summons_cli import terminal
from summons_cli.config import warnings
from summons_cli.deployments import LISTEN_FILE, from_environment
from summons_cli.hosting import host
from summons_cli.private import claim, instance_key, private_nats, private_postgres
from summons_cli.registry import PLATFORMS, SERVICES, module_of
from summons_cli.responses import check_once_connected
from summons_core.clock import Clock
from summons_core.resources import Config
from summons_core.tasks import cancel, together
from summons_service.http import bind, url_of
from summons_service.runtime import Deployment, Runtime

# At Python's 700, a busy process moves the objects of turns under way into the old generation.
_ALLOCATIONS_PER_COLLECTION = 20_000


async def up(config: Config, data: Path, listen: str) -> None:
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
        runtime = await stack.enter_async_context(Runtime.open(deployment, Clock()))
        await runtime.apply(config)
        _welcome(runtime)
        await together(host(runtime, SERVICES, listener), check_once_connected(runtime))


async def serve(service: str, data: Path, listen: str) -> None:
    deployment = from_environment(data)
    _import([] if service in PLATFORMS else [service])
    with bind(listen) as listener:
        deployment = replace(deployment, listen_url=url_of(listener))
        async with Runtime.open(deployment, Clock()) as runtime:
            await host(runtime, [service], listener)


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
