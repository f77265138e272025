"""A held call, from its card to its result. While it waits it is a row, and nothing runs."""

from datetime import timedelta

from msgspec import structs

from summons_core import limits
from summons_core.ids import new_id
from summons_core.messages import Message
from summons_run import cards, gateway
from summons_run.desk import Desk
from summons_run.gateway import MustWait
from summons_run.tools.tool import Call
from summons_store import holds, runs
from summons_store.holds import HeldCall, Result, State
from summons_store.runs import Run
from summons_store.store import Write

_ID_CHARACTERS = 8  # people type it, and knowing it lets nobody decide


async def hold(call: Call, wait: MustWait) -> HeldCall:
    desk, run = call.desk, call.run
    held = HeldCall(
        id=new_id()[:_ID_CHARACTERS],
        run=run.id,
        tool=wait.tool,
        arguments=wait.arguments,
        outside=call.outside,
        expires_at=desk.clock.now() + timedelta(hours=limits.HELD_HOURS),
        explained=run.received,
    )
    outgoing = [*await desk.status.end(run), *cards.asking(run, held), _event(desk, held, "held")]
    await desk.commit(runs.rouse(run.id), holds.add(held), send=outgoing)
    return held


async def keep_waiting(desk: Desk, run: Run, held: HeldCall) -> None:
    """Whoever has written meanwhile is told why there is no answer yet."""
    pause = runs.wait(run, held.expires_at)
    if run.received > held.explained and not held.outside:
        explained = holds.explain(held.id, run.received)
        await desk.commit(pause, explained, send=[cards.reminder(run, held)])
    elif run.deadline != held.expires_at:
        await desk.commit(pause)


async def conclude(call: Call, held: HeldCall) -> Result:
    """For a call that waits no longer. The caller commits `call.writes` and `call.outgoing`."""
    desk, run = call.desk, call.run
    interrupted = held.state == "begun"
    if held.state == "approved":
        card = cards.decided(run, held, "begun")
        await desk.commit(runs.rouse(run.id), holds.begin(held.id), send=[card])
        held = structs.replace(held, state="begun")

    state: State = "expired" if held.state == "held" else held.state
    if state == "begun":
        result = await gateway.use(
            call, held.tool, held.arguments, interrupted=interrupted, approved=True
        )
    else:
        result = gateway.record(call, held.tool, state, _why_not(held))
        call.outgoing.append(cards.decided(run, held, state))
    if held.note:
        note = desk.runtime.settings.redact(held.note)
        result = Result(f"{result.text}\nThe admin's note: {note}", result.failed)
    call.writes.append(holds.settle(held, state, result if held.outside else None))
    return result


def _why_not(held: HeldCall) -> str:
    if held.decider:
        return f"Not run: an admin ({held.decider.id}) rejected this call."
    return f"Not run: no admin approved this call within {limits.HELD_HOURS} hours, so it expired."


def withdraw(desk: Desk, run: Run, *, exposed: bool) -> tuple[list[Write], list[Message]]:
    """All that a closing run still holds."""
    writes: list[Write] = []
    outgoing: list[Message] = []
    for held in run.held:
        state: State = held.state if held.state in ("begun", "rejected") else "withdrawn"
        writes.append(holds.settle(held, state))
        outgoing.append(cards.blanked(run, held) if exposed else cards.decided(run, held, state))
        if state == "withdrawn":
            outgoing.append(_event(desk, held, state))
    return writes, outgoing


def subject_of(id: str) -> str:
    """Where a waiting MCP request hears that its call has a result."""
    return f"summons.live.held.{id}"


def _event(desk: Desk, held: HeldCall, what: str) -> Message:
    return desk.runtime.event(f"call.{what}", call=held.id, run=held.run, tool=held.tool)
