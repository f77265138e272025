"""Responses, from the terminal: whether they can work as saved, and `summons deliveries`."""

import asyncio
from collections.abc import Iterator
from functools import partial

from summons_cli import terminal
from summons_cli.config.faults import hint, spelled
from summons_core.errors import FixSetup, TryAgain
from summons_core.resources import Config, Response
from summons_core.tasks import forever
from summons_core.text import counted
from summons_router.responses.arrival import Unpostable
from summons_router.responses.places import channel_of, private_chat
from summons_router.responses.wording import REASONS
from summons_service.runtime import Runtime
from summons_store import deliveries
from summons_store.deliveries import Entry

_APPLY_ATTEMPTS = 8  # some 13 seconds, in which a new room's adapter connects


async def apply_and_check(runtime: Runtime, config: Config) -> None:
    await runtime.apply(config)
    if await _report_faults(runtime, _APPLY_ATTEMPTS):
        raise FixSetup("The file is applied, but not every response in it can work.")


async def check_once_connected(runtime: Runtime) -> None:
    """Runs until cancelled."""
    await _report_faults(runtime, None)
    await forever()


async def _report_faults(runtime: Runtime, attempts: int | None) -> bool:
    responses = runtime.settings.config.responses
    checks = (_report(runtime, name, response, attempts) for name, response in responses.items())
    return any(await asyncio.gather(*checks))


async def _report(runtime: Runtime, name: str, response: Response, attempts: int | None) -> bool:
    config, grants = runtime.settings.config, runtime.settings.grants
    key = spelled(("responses", name))
    faulty = not grants.holds_repos(
        response.owner, config.repos_of(response.target), response.agent
    )
    if faulty:
        terminal.warn(f"{key}.owner: {REASONS['owner-repo']}; grant it repo:NAME.")
    room, channel = channel_of(response)
    if not room:
        return faulty
    try:
        look = partial(private_chat, runtime, config, room, channel)
        await runtime.clock.insist(look, attempts=attempts)
    except Unpostable as refusal:
        cause = f" ({runtime.settings.redact(refusal.cause)})" if refusal.cause else ""
        terminal.warn(f"{key}.channel: {REASONS[refusal.rule]}{cause}.")
        return True
    except TryAgain:
        terminal.warn(f"{key}.channel is checked when it fires: rooms.{room} does not answer now.")
    return faulty


async def show_deliveries(runtime: Runtime, response: str | None, limit: int) -> None:
    entries = await deliveries.newest(runtime.store, response, limit)
    known = runtime.settings.config.responses
    if not entries and response is not None and response not in known:
        raise FixSetup(f'There is no response "{response}"{hint(response, known)}.')
    for entry in reversed(entries):
        terminal.say(" ".join(_words(entry)))
    totals = await deliveries.totals(runtime.store, response)
    summary = ", ".join(f"{count} {fate}" for fate, count in totals)
    terminal.say(f"In all: {summary}." if totals else "No request has arrived yet.")


def _words(entry: Entry) -> Iterator[str]:
    yield f"{entry.received_at:%F %TZ} {entry.response}"
    if entry.status:
        yield f'{entry.status} "{entry.title}" [{entry.key}]:'
    yield entry.fate
    if entry.rule:
        yield f"({REASONS.get(entry.rule, entry.rule)})"
    if entry.run:
        yield f"run {entry.run}"
    if entry.owed_to:
        yield "- not posted yet"
    if entry.requests > 1:
        yield f"- {counted(entry.requests, 'request')}"
