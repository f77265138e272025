"""Runs any set of services in this process, behind one HTTP port."""

import asyncio
import socket
from collections.abc import Sequence
from importlib import import_module

from summons_cli.registry import PLATFORMS, module_of
from summons_core.tasks import together
from summons_service.health import STARTING
from summons_service.http import serve_http
from summons_service.runtime import Runtime
from summons_service.service import Service

_CONFIG_WATCH_SECONDS = 0.5


async def host(runtime: Runtime, names: Sequence[str], listener: socket.socket) -> None:
    """Until cancelled."""
    platforms = [name for name in names if name in PLATFORMS]
    services = [await _create(runtime, name) for name in names if name not in platforms]
    routes = [route for service in services for route in service.routes]
    await together(
        runtime.run(),
        *(service.run() for service in services),
        *(_run_once_configured(runtime, platform) for platform in platforms),
        serve_http(runtime, listener, routes),
    )


async def _create(runtime: Runtime, name: str) -> Service:
    # In a thread, since an import can outlast the other services' heartbeats.
    module = await asyncio.to_thread(import_module, module_of(name))
    service: Service = module.create(runtime)
    return service


async def _run_once_configured(runtime: Runtime, platform: str) -> None:
    """A platform's SDK costs seconds and many megabytes, so it waits for its first room."""

    def is_configured() -> bool:
        return any(room.platform == platform for room in runtime.settings.config.rooms.values())

    runtime.health.is_behind[platform] = is_configured  # until its service takes this over
    while not is_configured():
        await asyncio.sleep(_CONFIG_WATCH_SECONDS)
    runtime.health.report(platform, STARTING)
    await (await _create(runtime, platform)).run()
