"""The agent loop, one step at a time.

Each step reads the run's row, does one thing, and commits it. Nothing else is remembered, so
resuming after a crash, steering and stopping are all just the next step.
"""

from enum import Enum, auto

from summons_run.acting import act, act_for_client
from summons_run.closing import close
from summons_run.desk import Desk
from summons_run.holding import keep_waiting
from summons_run.thinking import think
from summons_store import runs
from summons_store.runs import Outcome, Run


class Next(Enum):
    STEP = auto()
    WAIT = auto()
    CLOSED = auto()


async def step(desk: Desk) -> Next:
    run = await runs.load(desk.runtime.store, desk.run_id)
    if run is None or run.state == "closed":
        return Next.CLOSED
    if run.outcome:
        return await _close(desk, run, run.outcome)

    settings = await desk.runtime.settings_at(run.config_version)
    config = settings.config
    if run.agent not in config.agents or not config.repos.keys() >= set(
        config.repos_of(run.target)
    ):
        return await _close(desk, run, "unconfigured")

    now = desk.clock.now()
    for held in run.held:
        if held.outside and not held.waits(now):
            await act_for_client(desk, run, held)
            return Next.STEP
    if (own := run.own_held_call) and own.waits(now):
        await keep_waiting(desk, run, own)
        return Next.WAIT
    if run.turn_steps:
        history = await desk.history(run)
        if calls := history.unanswered_calls():
            await act(desk, run, history, calls[0])
            return Next.STEP
    if run.requests or (run.turn_steps and run.summary is None):
        turn_goes_on = await think(desk, run)
        return Next.STEP if turn_goes_on or run.side else Next.WAIT
    if run.summary is not None or (run.side and not run.for_client):
        return await _close(desk, run, "finished")
    if run.deadline and run.deadline > now:
        return Next.WAIT
    if run.held and not run.for_client:  # the quiet clock stands still
        await keep_waiting(desk, run, run.held[0])
        return Next.WAIT
    return await _close(desk, run, "quiet")


async def _close(desk: Desk, run: Run, outcome: Outcome) -> Next:
    await close(desk, run, outcome)
    return Next.CLOSED
