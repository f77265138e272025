"""Serves every Slack room."""

from functools import partial

from summons_adapter.rooms import serve_rooms
from summons_core.resources import SlackRoom
from summons_service.runtime import Runtime
from summons_service.service import Service
from summons_slack.platform import Slack


def create(runtime: Runtime) -> Service:
    return Service(run=partial(serve_rooms, runtime, SlackRoom, Slack))
