"""Strangers at a gate: so many a day, oldest first."""

import math
from contextlib import suppress
from datetime import timedelta

from summons_bus.bus import Envelope
from summons_core import limits
from summons_core.errors import TryAgain
from summons_core.onboarding import MoveQueue
from summons_core.text import counted
from summons_onboarding import admitting
from summons_onboarding.step import Step
from summons_service.runtime import Runtime
from summons_store import admissions, gates
from summons_store.admissions import Slot
from summons_store.gates import Gate
from summons_store.leases import Lease


async def knock(step: Step, spec: str) -> None:
    await move(step.runtime, step.lease, spec)  # nobody passes those who came earlier
    gate = await gates.get(step.store, spec, step.today)
    if gate is None or not gate.enabled:
        return
    if admitting.standing(step, gate.folder) == "allow":  # their pin was cleared, or is elsewhere
        await admitting.welcome(step, gate.folder)
    elif reason := await _why_barred(step, gate):
        _refuse(step, gate, reason)
    elif gate.has_room and not gate.waiting:
        await _admit(step, gate)
    else:
        await _wait(step, gate)


async def move(runtime: Runtime, lease: Lease, spec: str) -> None:
    """One commit a person, so that a repeat goes on from where this stopped."""
    store = runtime.store
    while True:
        await runtime.refresh()
        now = runtime.clock.now()
        gate = await gates.get(store, spec, now.date())
        if not (gate and gate.has_room and gate.waiting):
            return
        (caller,) = await gates.queue(store, spec, 1)
        step = Step(runtime, lease, caller, now)
        if reason := await _why_barred(step, gate):
            _refuse(step, gate, reason)
        if reason or await _admit(step, gate):
            step.writes.append(gates.dequeue(spec, step.sender))
        await step.commit()


async def watch_days(runtime: Runtime) -> None:
    """Looks as each minute begins, midnight among them, since the wall clock may step."""
    while True:
        now = runtime.clock.now()
        with suppress(TryAgain):
            for gate in await gates.every(runtime.store, now.date()):
                if gate.has_room and gate.waiting:
                    await runtime.bus.publish([Envelope.of(MoveQueue(spec=gate.spec))])
        next_minute = now.replace(second=0, microsecond=0) + timedelta(minutes=1)
        await runtime.clock.sleep(min(60, (next_minute - runtime.clock.now()).total_seconds()))


async def _why_barred(step: Step, gate: Gate) -> str | None:
    if standing := admitting.standing(step, gate.folder):
        return "denied" if standing == "deny" else "already in"
    if step.caller.address.room not in step.runtime.settings.config.rooms:
        return "room gone"
    return "revoked" if await admissions.exists(step.store, step.sender, gate.folder) else None


async def _admit(step: Step, gate: Gate) -> bool:
    """A gate that can no longer grant is disabled, and keeps its queue."""
    slot = Slot(gate.spec, step.today, gate.admitted + 1)
    if not admitting.grant(step, gate.folder, gate.keeper, slot):
        step.writes.append(gates.switch(gate, gate.keeper, enabled=False))
        step.announce("gate.changed", gate=gate.spec, change="void")
        return False
    step.announce("gate.admitted", gate=gate.spec, folder=gate.folder)
    await admitting.welcome(step, gate.folder)
    return True


async def _wait(step: Step, gate: Gate) -> None:
    place = await gates.place(step.store, gate.spec, step.sender)
    if not place:
        if gate.waiting >= limits.GATE_QUEUE:
            _refuse(step, gate, "queue full")
            return step.say("The queue is full. Write again another day.")
        place = gate.waiting + 1
        step.writes.append(gates.enqueue(gate.spec, step.caller))
        step.announce("gate.queued", gate=gate.spec, place=place)
    days = math.ceil(place / gate.per_day)
    when = "at midnight UTC" if days == 1 else f"in about {counted(days, 'day')}"
    return step.say(
        f"You are number {place} in the queue, and should be admitted {when}. I will write then."
    )


def _refuse(step: Step, gate: Gate, reason: str) -> None:
    step.announce("gate.refused", gate=gate.spec, reason=reason)
