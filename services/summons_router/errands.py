"""What one agent asks of another: a delegation, an escalation or an injected message."""

from summons_core import limits
from summons_core.chat import handle
from summons_core.errors import GiveUp
from summons_core.ids import new_id
from summons_core.messages import UNOPENED, Errand, Post
from summons_core.resources import ChatLink
from summons_core.text import plain
from summons_router.case import Case, Decision, Refused
from summons_router.moves import end_private_sessions, make_sessions_private
from summons_router.requests import take_side_request
from summons_router.scene import set_scene
from summons_router.starting import join, start
from summons_router.targets import check_target
from summons_router.venues import Venue, venue_of
from summons_store import audit, places, runs
from summons_store.runs import Run


async def decide(case: Case, errand: Errand) -> Decision:
    """Depth, asker and audience come from the row of the run that sent it."""
    run = await runs.load(case.runtime.store, errand.run)
    if run is None:
        raise GiveUp("the run that sent it is gone")
    case.depth, case.asker = run.depth + 1, run.asker
    case.principals |= {run.asker, *await runs.senders(case.runtime.store, run)}
    try:
        venue = await _admit(case, run)
        if errand.agent:
            return await _delegate(case, run, venue, errand.agent)
        return await _inject(case, run, venue)
    except Refused as refusal:
        case.admitted = False
        _report(case, errand, run, refusal)
        return Decision("refused", refusal.rule)


async def _admit(case: Case, run: Run) -> Venue:
    if run.outcome in ("stopped", "exposed"):
        raise Refused("sender-stopped")
    if case.depth > limits.DELEGATION_DEPTH:
        most = limits.DELEGATION_DEPTH
        raise Refused("too-deep", f"Work may pass from agent to agent at most {most} times.")
    venue = _venue(case, run)
    if venue.audience:
        case.assume_audience(venue.audience)
    if await case.audience() == "public":
        end_private_sessions(case.situation, case.now, case.writes, case.outgoing)
        if run.audience == "private":
            # Where its own chat has become public, the closing line says all that may be said.
            why = "A private session cannot send to a public chat."
            raise Refused("wider-audience", "" if case.conversation == run.conversation else why)
    if await _leaves_direct_message(case, run):
        raise Refused("wider-audience", "A direct message cannot send to another chat.")
    case.admitted = True
    return venue


async def _leaves_direct_message(case: Case, run: Run) -> bool:
    """Any other chat has more readers. A root turn and a client send only the operator's words."""
    elsewhere = run.address.room and run.address.chat != case.message.address.chat
    if not elsewhere or run.root or run.for_client:
        return False
    return (await places.of_conversation(case.runtime.store, run.conversation)).direct


def _venue(case: Case, run: Run) -> Venue:
    """A run that no room started keeps its own terms in its own conversation."""
    if case.conversation != run.conversation or run.origin.startswith("rooms."):
        if venue := venue_of(case):
            return venue
        raise Refused("not-served", "That chat is not served.")
    source = case.settings.config.at(run.origin)
    return Venue(
        origin=run.origin,
        agents=(run.agent,),
        target=run.target,
        branch=run.branch,
        owner=run.owner,
        runs_per_hour=getattr(source, "runs_per_hour", ChatLink().runs_per_hour),
        quiet_minutes=run.quiet_minutes,
        audience=None if run.address.room else run.audience,
    )


async def _delegate(case: Case, run: Run, venue: Venue, agent: str) -> Decision:
    _check_denies(case, run, agent)
    case.assume_audience(run.audience)
    case.topic = run.topic
    return await take_side_request(case, venue, agent, "by rule")


async def _inject(case: Case, run: Run, venue: Venue) -> Decision:
    """As a mention would, except that no word of it chooses the agent."""
    scene = set_scene(case, venue)
    agent, sender = scene.agent, case.message.sender.id
    if not (run.root or case.settings.grants.allows(sender, "tool:inject_message", agent)):
        raise Refused("out-of-scope", "My grant does not cover that chat's agent.")
    _check_denies(case, run, agent)
    if scene.route.answer == "none" or agent not in case.settings.config.agents:
        raise Refused("nobody-answers", "No agent answers in that chat.")
    receiver = scene.run or case.situation.set_aside(agent, case.topic)
    terms = receiver or venue
    await check_target(case, terms.target, agent=agent, owner=terms.owner, admission="by rule")
    if await case.audience() == "private":
        case.writes += make_sessions_private(case.situation)
    if receiver:
        return join(case, receiver)
    decision = await start(case, venue, agent)
    if case.message.address.thread.startswith(UNOPENED) and not case.situation.conversation:
        case.outgoing.insert(0, _thread_opener(case, run, agent))
    return decision


def _check_denies(case: Case, run: Run, agent: str) -> None:
    """An agent is no way around a deny on anyone that it works for."""
    for principal in () if run.root else case.principals:
        if case.settings.grants.verdict(principal, "interact", agent) == "deny":
            raise Refused("denied", "A grant denies access to that agent.")


def _thread_opener(case: Case, run: Run, agent: str) -> Post:
    address = case.message.address
    return Post(
        id=address.thread.removeprefix(UNOPENED),
        address=address,
        conversation=case.conversation,
        kind="notice",
        text=f"The agent {plain(run.agent)} has sent me a message.",
        agent=agent,
        opens=f"From {handle(run.agent)}",
    )


def _report(case: Case, errand: Errand, run: Run, refusal: Refused) -> None:
    """In the conversation that it came from."""
    action, to = ("delegate", errand.agent) if errand.agent else ("inject", errand.address.chat)
    actor, chat = case.message.sender.id, run.address.chat
    case.writes.append(audit.record(case.now, actor, action, to, refused=refusal.rule, chat=chat))
    if refusal.sentence:
        case.outgoing.append(
            Post(
                id=new_id(),
                address=run.address,
                conversation=run.conversation,
                kind="notice",
                text=f"My message to {plain(to)} was refused. {refusal.sentence}",
                agent=run.agent,
                run=run.id,
                audience=run.audience,
            )
        )
