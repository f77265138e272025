"""Commands that end runs, or begin one."""

from dataclasses import replace

from msgspec import structs

from summons_core.messages import Wake
from summons_core.text import counted
from summons_router.case import Case, Decision
from summons_router.commands.order import Order
from summons_router.requests import take_request, take_side_request
from summons_store import conversations, runs, sessions
from summons_store.conversations import FreshStart, OpenRun, Situation

Reach = list[tuple[str, Situation, list[OpenRun]]]  # conversations, with the runs to end in each


async def stop(case: Case, order: Order) -> None:
    stopped = 0
    for conversation, _, open_runs in await _reach(case):
        _end(case, conversation, open_runs)
        stopped += len(open_runs)
    if stopped:
        case.say(f"Stopped {counted(stopped, 'run')}.")
    else:
        case.say(f"Nothing {'of yours ' if case.message.top_level else ''}is running here.")


async def new(case: Case, order: Order) -> Decision | None:
    for conversation, situation, open_runs in await _reach(case):
        topics = {run.topic for run in open_runs} if case.message.top_level else {case.topic}
        # Someone else's run keeps its session, though the sender had a side run beside it.
        for topic in topics - {run.topic for run in situation.runs if run not in open_runs}:
            await _start_afresh(case, conversation, situation, topic)
        _end(case, conversation, [run for run in open_runs if run.topic in topics])
    case.say("New session.")
    if not order.arguments or order.scene.route.answer == "none":
        return None
    case.reword(order.arguments)
    return await take_request(case, replace(order.scene, run=None))


async def root(case: Case, order: Order) -> Decision:
    # Nobody else's words reach it, not even those that the command replies to.
    case.message = structs.replace(case.message, text=order.arguments, replies_to=None)
    scene = order.scene
    return await take_side_request(case, scene.venue, scene.agent, order.admission, root=True)


async def _reach(case: Case) -> Reach:
    """This conversation; or, from the top of a channel, the sender's own runs in its threads."""
    message, store = case.message, case.runtime.store
    if not message.top_level:
        return [(case.conversation, case.situation, case.situation.open_runs)]
    reach: Reach = []
    for address in await conversations.asked_by(store, message.address, message.sender.id):
        situation = await conversations.situation(store, address)
        own = [r for r in situation.open_runs if r.asker == message.sender.id and not r.is_response]
        reach.append((situation.conversation or "", situation, own))
    return reach


def _end(case: Case, conversation: str, open_runs: list[OpenRun]) -> None:
    for run in open_runs:
        case.writes.append(runs.end(run.id, "stopped"))
        case.outgoing.append(Wake(conversation=conversation, run=run.id, interrupt=True))


async def _start_afresh(case: Case, conversation: str, situation: Situation, topic: str) -> None:
    """`situation` is left as the commit will make it, for a request that follows."""
    position = await conversations.last_position(case.runtime.store, conversation)
    start = FreshStart(topic, position, case.message.answerable_id)
    case.writes.append(conversations.start_afresh(conversation, start))
    case.writes += [sessions.end(s.id, case.now) for s in situation.sessions if s.topic == topic]
    situation.sessions = [session for session in situation.sessions if session.topic != topic]
    situation.fresh_starts.insert(0, start)
