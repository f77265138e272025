"""Serves every Zulip room."""

from functools import partial

from summons_adapter.rooms import serve_rooms
from summons_core.resources import ZulipRoom
from summons_service.runtime import Runtime
from summons_service.service import Service
from summons_zulip.platform import Zulip


def create(runtime: Runtime) -> Service:
    return Service(run=partial(serve_rooms, runtime, ZulipRoom, Zulip))
