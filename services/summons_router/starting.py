"""Steps 4, 7 and 8: joining an open run, or starting one."""

from datetime import timedelta

from summons_core.ids import new_id
from summons_core.messages import Seen, Wake
from summons_core.text import counted, plain
from summons_router.case import Case, Decision, Refused
from summons_router.venues import Venue
from summons_store import runs, sessions
from summons_store.conversations import OpenRun
from summons_store.runs import NewRun


def join(case: Case, run: OpenRun) -> Decision:
    announce = _is_announced(case) and not run.announced
    case.writes.append(runs.join(run.id, announced=announce))
    if announce:
        _post_opening_line(case, run.id, run.agent, run.target)
    _hand_over(case, run.id)
    return Decision("joined", run=run.id)


async def start(case: Case, venue: Venue, agent: str) -> Decision:
    allowance = (venue.origin, case.now - timedelta(hours=1), venue.runs_per_hour)
    if not await runs.may_start(case.runtime.store, *allowance):
        limit = counted(venue.runs_per_hour, "run")
        raise Refused("runs-per-hour", f"The limit of {limit} an hour is reached; try again later.")
    run = NewRun(
        id=new_id(),
        session=await _session(case, agent),
        conversation=case.conversation,
        agent=agent,
        target=venue.target,
        origin=venue.origin,
        owner=venue.owner,
        asker=case.message.sender.id,
        announced=_is_announced(case),
        quiet_minutes=venue.quiet_minutes,
        started_at=case.now,
    )
    case.writes += [runs.count_start(*allowance), runs.add(run)]
    _hand_over(case, run.id)
    if run.announced:
        _post_opening_line(case, run.id, agent, run.target)
    chat = case.message.address.chat
    case.outgoing.append(
        case.runtime.event("run.started", run=run.id, agent=agent, chat=chat, asker=run.asker)
    )
    return Decision("started", run=run.id)


async def _session(case: Case, agent: str) -> str:
    for session in case.situation.sessions:
        if session.agent == agent:
            return session.id
    id = new_id()
    case.writes.append(sessions.add(id, case.conversation, agent, await case.audience()))
    return id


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
