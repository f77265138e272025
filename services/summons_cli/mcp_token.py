"""`summons mcp-token`: lets the operator's own MCP client act as an agent in one chat.

The token belongs to a side run that is asked nothing, and stays open until the token expires.
"""

from datetime import timedelta

from summons_bus.asking import ask
from summons_cli import terminal
from summons_core.asks import AskAudience
from summons_core.chat import Address, Audience
from summons_core.errors import FixSetup
from summons_core.ids import new_id
from summons_core.messages import Wake
from summons_core.resources import ADMIN
from summons_policy.routes import facts_of
from summons_run.mcp.tokens import token_for
from summons_service.runtime import Runtime
from summons_store import audit, conversations, places, runs, sessions
from summons_store.runs import NewRun, Run


async def for_chat(runtime: Runtime, jid: str, agent: str | None, hours: float) -> None:
    config, now = runtime.settings.config, runtime.clock.now()
    audience: Audience = "private"
    if jid.startswith("web:"):  # each visitor's conversation is their own, so this is a new one
        conversation, address = new_id(), Address("web", "", jid, new_id())
        writes = [conversations.add(conversation, address)]
        origin, agent = "terminal", agent or jid.removeprefix("web:")
    elif place := await places.of_chat(runtime.store, config, jid):
        conversation, address, writes = place.conversation, place.address, []
        origin, agent = f"rooms.{address.room}", agent or _agent_of(runtime, address)
        audience = await ask(runtime.bus, AskAudience(address=address))
    else:
        raise FixSetup(f"No room has had a message in {jid}; write to the bot there first.")
    if agent not in config.agents:
        raise FixSetup(f'There is no agent "{agent}"; there is {", ".join(config.agents)}.')

    run = NewRun(
        id=new_id(),
        session=new_id(),
        conversation=conversation,
        agent=agent,
        target=None,
        origin=origin,
        owner=ADMIN,
        asker=ADMIN,
        announced=False,
        quiet_minutes=(hours * 60, hours * 60),
        started_at=now,
        side=True,
    )
    expiry = now + timedelta(hours=hours)
    await runtime.commit(
        None,
        *writes,
        sessions.add(run.session, conversation, agent, audience, side=True),
        runs.add(run, received=0, deadline=expiry),
        audit.record(now, ADMIN, "grant", f"MCP token {run.id} as {agent}", chat=jid),
    )
    _show(runtime, run, f"{expiry:%F %R %Z}")
    terminal.say(f"Revoke:  summons mcp-token --revoke {run.id}")


async def for_run(runtime: Runtime, id: str) -> None:
    run = await _open_run(runtime, id)
    record = audit.record(runtime.clock.now(), ADMIN, "grant", f"MCP token {id} as {run.agent}")
    await runtime.commit(None, record)
    _show(runtime, run, "when the run ends")


async def revoke(runtime: Runtime, id: str) -> None:
    run = await _open_run(runtime, id)
    await runtime.commit(
        None,
        runs.end(id, "stopped"),
        audit.record(runtime.clock.now(), ADMIN, "revoke", f"MCP token {id} as {run.agent}"),
        send=[Wake(conversation=run.conversation, run=id, interrupt=True)],
    )
    terminal.say(f"Revoked {id}.")


def _agent_of(runtime: Runtime, address: Address) -> str:
    route = runtime.settings.routes.first(facts_of(address, ADMIN, "mention"))
    return (route and route.agent) or runtime.settings.config.rooms[address.room].agents[0]


async def _open_run(runtime: Runtime, id: str) -> Run:
    run = await runs.load(runtime.store, id)
    if run is None or run.state != "open":
        raise FixSetup(f"No open run or valid token has the id {id}.")
    return run


def _show(runtime: Runtime, run: NewRun, expiry: str) -> None:
    terminal.say(f"URL:     {runtime.public_url or 'http://HOST:PORT'}/mcp")
    terminal.say(f"Token:   {token_for(runtime, run.id)}")
    terminal.say(f"Agent:   {run.agent}")
    terminal.say(f"Expires: {expiry}")
