"""Conversations that move, or come into public view."""

from datetime import datetime

from summons_core.messages import Message, Moved, Transit, Wake
from summons_service.runtime import Runtime
from summons_store import conversations, handled, runs, sessions
from summons_store.conversations import Situation
from summons_store.leases import Lease
from summons_store.store import Write

_WAITS = 10  # about a minute in all


async def follow_in_order(runtime: Runtime, lease: Lease, transit: Transit) -> None:
    """The former chat makes the move. The new one waits for that, unless the former is stalled."""
    waits = 0 if transit.address == transit.move.former else _WAITS
    for waited in range(waits + 1):
        if waited:
            await runtime.clock.back_off(waited)
        if await handled.exists(runtime.store, transit.id):
            return
    await follow(runtime, lease, transit.move, handled.add(transit.id))


async def follow(runtime: Runtime, lease: Lease, moved: Moved, *also: Write) -> None:
    former, address = moved.former, moved.address
    if moved.former_channel is None:
        writes = [conversations.move(former, address)]
    else:
        writes = conversations.move_chat(
            address.room, former.chat, moved.former_channel, address.chat
        )
    outgoing: list[Message] = []
    if former != address:
        outgoing.append(runtime.event("chat.moved", former=former.chat, chat=address.chat))
    if moved.audience == "public":
        for place in {former, address}:  # an earlier notice of the same move may have been followed
            situation = await conversations.situation(runtime.store, place)
            end_private_sessions(situation, runtime.clock.now(), writes, outgoing)
    await runtime.commit(lease, *writes, *also, send=outgoing)


def make_sessions_private(situation: Situation) -> list[Write]:
    """Before they read anything in a chat that has become private."""
    return [sessions.make_private(s.id) for s in situation.sessions if s.audience == "public"]


def end_private_sessions(
    situation: Situation, now: datetime, writes: list[Write], outgoing: list[Message]
) -> None:
    """A private session never speaks in public. `situation` is left without them."""
    ended = {session.id for session in situation.sessions if session.audience == "private"}
    ended |= {run.session for run in situation.side_runs if run.audience == "private"}
    writes.extend(sessions.end(session, now) for session in ended)
    for run in situation.open_runs:
        if run.session in ended and situation.conversation:
            writes.append(runs.end(run.id, "exposed"))
            outgoing.append(Wake(conversation=situation.conversation, run=run.id, interrupt=True))
    situation.sessions = [session for session in situation.sessions if session.id not in ended]
    situation.runs = [run for run in situation.runs if run.session not in ended]
    situation.side_runs = [run for run in situation.side_runs if run.session not in ended]
