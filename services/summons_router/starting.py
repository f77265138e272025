"""Steps 4, 7 and 8: joining an open run, or starting one."""

from datetime import timedelta

from msgspec import structs

from summons_core.ids import new_id
from summons_core.messages import Event, Seen, Wake
from summons_core.text import counted, plain
from summons_router.case import Case, Decision, Refused
from summons_router.venues import Venue
from summons_service.runtime import Runtime
from summons_store import runs, sessions
from summons_store.conversations import OpenRun
from summons_store.runs import NewRun


def join(case: Case, run: OpenRun) -> Decision:
    announce = _is_announced(case) and not run.announced
    case.writes.append(runs.join(run.id, announced=announce, depth=case.depth))
    if announce:
        _post_opening_line(case, run.id, run.agent, run.target)
    _hand_over(case, run.id)
    return Decision("joined", run=run.id)


async def start(case: Case, venue: Venue, agent: str) -> Decision:
    await _count_start(case, venue)
    session = case.situation.session_of(agent, case.topic)
    session = session or await _add_session(case, agent, side=False)
    return _begin(case, _new_run(case, venue, agent, session))


async def start_side(case: Case, venue: Venue, agent: str, *, root: bool = False) -> Decision:
    """One turn on `case.message`, in a session of its own, with no opening or closing line.

    Its audience is the case's. The caller has checked the target.
    """
    await _count_start(case, venue)
    run = _new_run(case, venue, agent, await _add_session(case, agent, side=True))
    return _begin(case, structs.replace(run, side=True, announced=False, root=root))


def started_event(runtime: Runtime, run: NewRun, chat: str) -> Event:
    return runtime.event("run.started", run=run.id, agent=run.agent, chat=chat, asker=run.asker)


async def _count_start(case: Case, venue: Venue) -> None:
    allowance = (venue.origin, case.now - timedelta(hours=1), venue.runs_per_hour)
    if not await runs.may_start(case.runtime.store, *allowance):
        limit = counted(venue.runs_per_hour, "run")
        raise Refused("runs-per-hour", f"The limit of {limit} an hour is reached; try again later.")
    case.writes.append(runs.count_start(*allowance))


async def _add_session(case: Case, agent: str, *, side: bool) -> str:
    id, audience, topic = new_id(), await case.audience(), case.topic
    read = case.situation.fresh_start(topic)
    add = sessions.add(id, case.conversation, agent, audience, topic=topic, side=side, read=read)
    case.writes.append(add)
    return id


def _new_run(case: Case, venue: Venue, agent: str, session: str) -> NewRun:
    return NewRun(
        id=new_id(),
        session=session,
        conversation=case.conversation,
        topic=case.topic,
        agent=agent,
        target=venue.target,
        branch=venue.branch,
        origin=venue.origin,
        owner=venue.owner,
        asker=case.asker,
        depth=case.depth,
        announced=_is_announced(case),
        quiet_minutes=venue.quiet_minutes,
        started_at=case.now,
    )


def _begin(case: Case, run: NewRun) -> Decision:
    case.writes.append(runs.add(run))
    _hand_over(case, run.id)
    if run.announced:
        _post_opening_line(case, run.id, run.agent, run.target)
    case.outgoing.append(started_event(case.runtime, run, case.message.address.chat))
    return Decision("started", run=run.id)


def _is_announced(case: Case) -> bool:
    """The agent may let a reaction pass in silence."""
    return case.message.verb != "reaction"


def _hand_over(case: Case, run: str) -> None:
    message = case.message
    if message.answerable_id and message.show_seen:
        seen = Seen(address=message.address, conversation=case.conversation, message=message.id)
        case.outgoing.append(seen)
    case.outgoing.append(Wake(conversation=case.conversation, run=run))


def _post_opening_line(case: Case, run: str, agent: str, target: str | None) -> None:
    where = f" in {plain(target)}" if target else ""
    how = "Write again" if case.message.direct else "Mention me"
    line = f"On it{where}. {how} to steer. [Run]({case.runtime.run_url(run)})"
    case.say(line, kind="opening", agent=agent, run=run)
