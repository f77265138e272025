"""What an operator does to gates."""

from summons_core import limits
from summons_core.onboarding import AddGate, MoveQueue
from summons_core.text import code, counted
from summons_onboarding import admitting
from summons_onboarding.step import Step, notice
from summons_store import gates
from summons_store.gates import Gate


async def show(step: Step) -> None:
    lines = [
        f"{code(gate.spec)} to {code(gate.folder)}: {gate.admitted} of {gate.per_day} admitted "
        f"today, {gate.waiting} waiting{'' if gate.enabled else ', disabled'}."
        for gate in await gates.every(step.store, step.today)
    ]
    step.say("\n".join(lines) or "There are no gates, so strangers get silence.")


async def add(step: Step, order: AddGate) -> None:
    """Adding a spec again changes its limit."""
    spec, folder = order.spec, order.folder
    known = {gate.spec: gate for gate in await gates.every(step.store, step.today)}
    former = known.get(spec)
    if former and former.folder != folder:
        return step.say(f"Gate {code(spec)} leads to {code(former.folder)}; remove it first.")
    if not former and len(known) >= limits.GATES:
        return step.say(f"There are {limits.GATES} gates, which is the limit; remove one.")
    enabled = former.enabled if former else True
    step.writes.append(gates.put(spec, folder, step.sender, order.per_day, enabled=enabled))
    _record(step, "add", spec, f": {order.per_day} a day on {folder}")
    when = "" if enabled else ", once it is enabled"
    line = f"Gate {code(spec)} admits {order.per_day} a day to {code(folder)}{when}."
    step.say("\n".join([line, *admitting.caveats(step)]))
    step.outgoing.append(MoveQueue(spec=spec))
    return None


async def remove(step: Step, spec: str) -> None:
    if gate := await _find(step, spec):
        step.writes.append(gates.remove(spec))
        _record(step, "rm", spec)
        step.say(f"Removed gate {code(spec)}, and {counted(gate.waiting, 'place')} in its queue.")
        for caller in await gates.queue(step.store, spec, gate.waiting):
            step.outgoing.append(notice(caller, "The queue that you were in has been closed."))


async def switch(step: Step, spec: str, *, enabled: bool) -> None:
    if gate := await _find(step, spec):
        verb = "enable" if enabled else "disable"
        step.writes.append(gates.switch(gate, step.sender, enabled=enabled))
        _record(step, verb, spec)
        step.say(f"Gate {code(spec)} is {verb}d.")
        step.outgoing.append(MoveQueue(spec=spec))


async def _find(step: Step, spec: str) -> Gate | None:
    gate = await gates.get(step.store, spec, step.today)
    if gate is None:
        step.say(f"There is no gate {code(spec)}; {code('/gate list')} shows them.")
    return gate


def _record(step: Step, change: str, spec: str, details: str = "") -> None:
    step.audit("gate", f"{change} {spec}{details}")
    step.announce("gate.changed", gate=spec, change=change)
