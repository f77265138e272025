"""Set-ups that are valid but surely not what was meant."""

from collections.abc import Iterator
from itertools import product
from pathlib import PurePosixPath

from summons_cli.config.faults import near_miss, spelled
from summons_core.resources import NO_MODEL, Config
from summons_policy.scopes import scope_covers


def _no_model(config: Config) -> Iterator[str]:
    if not config.models:
        yield NO_MODEL


def _no_way_in(config: Config) -> Iterator[str]:
    if not (config.rooms or config.chat_links or config.responses or config.hooks):
        yield "There is no room and no chat link: add [rooms.NAME] or [chat_links.NAME]."


def _rooms_serving_nothing(config: Config) -> Iterator[str]:
    for name, room in config.rooms.items():
        served_by_targets = room.targets and room.target is None
        unlisted = room.channels is None and room.anyone_can_add_bot and not served_by_targets
        if unlisted or room.channels == ():
            yield (
                f"rooms.{name} serves no group: send /chatid in the group, "
                f"and add its id to rooms.{name}.channels."
            )


def _unserved_channels(config: Config) -> Iterator[str]:
    for (name, room), table in product(config.rooms.items(), ("targets", "channel_allow")):
        if room.channels is not None:
            for channel in sorted(getattr(room, table).keys() - room.channels):
                key = spelled(("rooms", name, table, channel))
                yield f"{key} is for a chat that rooms.{name}.channels does not list."


def _plain_runs_with_rooms(config: Config) -> Iterator[str]:
    for name, response in config.responses.items():
        if response.conversation == "none" and response.room:
            yield (
                f'responses.{name}.room is unused: with conversation = "none" nothing is posted, '
                "and the answer is on the run's page."
            )


def _scopes_without_agents(config: Config) -> Iterator[str]:
    folders = {str(parent) for agent in config.agents for parent in PurePosixPath(agent).parents}
    folders.update(config.agents)
    for index, grant in enumerate(config.grants):
        folder = grant.scope.rstrip("/*")
        if folder and folder not in folders:
            yield f"grants[{index}].scope covers no agent: there is no folder {folder}."


def _roles_without_members(config: Config) -> Iterator[str]:
    named = {grant.principal for grant in config.grants}
    named.update(*(role.members for role in config.roles.values()))
    for kind, _, name in sorted(principal.partition(":") for principal in named):
        if kind == "role" and name not in config.roles:
            yield f"Nobody is in role:{name}: add [roles.{name}] with its members."


def _holds_on_nothing(config: Config) -> Iterator[str]:
    """A misspelt hold would let through just what it was meant to stop."""
    for index, hold in enumerate(config.holds):
        from summons_run.tools import TOOLS  # slow, so only where there is a hold

        if hold.tool != "*" and hold.tool not in TOOLS:
            yield f"holds[{index}].tool is no tool's name{near_miss(hold.tool, TOOLS) or '.'}"
        if not any(scope_covers(hold.scope, agent) for agent in config.agents):
            yield f"holds[{index}].scope covers no agent in this file."


_ADVICE = (
    _no_model,
    _no_way_in,
    _rooms_serving_nothing,
    _unserved_channels,
    _plain_runs_with_rooms,
    _scopes_without_agents,
    _holds_on_nothing,
    _roles_without_members,
)


def warnings(config: Config) -> list[str]:
    return [line for advise in _ADVICE for line in advise(config)]
