"""Serves every Discord room."""

from functools import partial

from summons_adapter.rooms import serve_rooms
from summons_core.resources import DiscordRoom
from summons_discord.platform import Discord
from summons_service.runtime import Runtime
from summons_service.service import Service


def create(runtime: Runtime) -> Service:
    return Service(run=partial(serve_rooms, runtime, DiscordRoom, Discord))
