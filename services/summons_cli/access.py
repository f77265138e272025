"""Commands that show and change who may do what."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from summons_cli import terminal
from summons_cli.config.checks import check_grant
from summons_cli.config.faults import Fault
from summons_core.errors import FixSetup
from summons_core.resources import Grant
from summons_service import granting
from summons_service.runtime import Runtime
from summons_store import audit
from summons_store.resources import FROM_FILE


async def list_grants(runtime: Runtime, principal: str | None) -> None:
    identities = runtime.settings.grants.identities(principal) if principal else None
    lines = [
        f"{grant.id} {grant} (from {source})"
        for grant, source in _with_sources(runtime)
        if identities is None or grant.principal in identities
    ]
    terminal.say("\n".join(lines) or "There is no grant.")


async def give(runtime: Runtime, actor: str, grant: Grant) -> None:
    try:
        check_grant((), grant, runtime.settings.config)
    except Fault as fault:
        raise FixSetup(f"The {fault}") from None
    async with _auditing_refusal(runtime):
        await runtime.commit(None, *granting.give(runtime, actor, grant, source="terminal"))
    terminal.say(f"{grant.id} {grant}")


async def revoke(runtime: Runtime, actor: str, id: str) -> None:
    copies = {source: grant for grant, source in _with_sources(runtime) if grant.id == id}
    filed = copies.pop(FROM_FILE, None)
    if grant := next(iter(copies.values()), None):
        async with _auditing_refusal(runtime):
            await runtime.commit(None, *granting.revoke(runtime, actor, grant))
    if filed:
        raise FixSetup(f"The config file has this grant: remove it there, and apply. ({filed})")
    if grant is None:
        raise FixSetup(f"There is no grant {id}; `summons grants` lists them.")
    terminal.say(f"Revoked: {grant}")


async def show_audit(runtime: Runtime, limit: int) -> None:
    entries = await audit.newest(runtime.store, limit)
    for entry in reversed(entries):
        where = f" in {entry.chat}" if entry.chat else ""
        outcome = f"; refused: {entry.refused}" if entry.refused else ""
        what = f"{entry.action} {entry.subject}"
        terminal.say(f"{entry.at:%F %TZ} {entry.actor}{where}: {what}{outcome}")
    if not entries:
        terminal.say("Nothing has been recorded.")


def _with_sources(runtime: Runtime) -> list[tuple[Grant, str]]:
    settings = runtime.settings
    return list(zip(settings.config.grants, settings.catalog.sources("grants"), strict=True))


@asynccontextmanager
async def _auditing_refusal(runtime: Runtime) -> AsyncIterator[None]:
    try:
        yield
    except granting.NotPermitted as refusal:
        await runtime.commit(None, refusal.record)
        raise
