"""The order in which a message is decided. docs/architecture.md numbers the steps."""

from summons_core import limits
from summons_core.chat import handle
from summons_core.rate import RateLimit
from summons_core.resources import Route
from summons_core.text import plain
from summons_router import commands
from summons_router.admission import admit
from summons_router.case import Case, Decision, Refused
from summons_router.moves import end_private_sessions
from summons_router.starting import join, start
from summons_router.targets import check_target
from summons_router.venues import Venue, venue_of
from summons_store import sessions


async def climb(case: Case, chatid_limit: RateLimit) -> Decision:
    message = case.message
    venue = venue_of(case)
    is_chatid = commands.is_chatid(message)
    if is_chatid and (venue is None or (message.direct and venue.room)):
        if not chatid_limit.take(message.key, case.now):
            raise Refused("chatid-rate")
        return commands.chatid(case, served=venue is not None)
    if venue is None:
        raise Refused("not-served")
    if venue.audience:
        case.assume_audience(venue.audience)

    route = _route(case, venue)
    addressed = is_chatid or _addresses_bot(case, route)
    if message.audience or (addressed and case.situation.sessions):
        await _match_sessions_to_audience(case)
    if not addressed:
        case.admitted = not message.direct
        return Decision("observed")

    run = next(iter(case.situation.runs), None)
    named = _named_agent(case, venue)
    agent = named or (run and run.agent) or (route and route.agent) or venue.agents[0]
    admission = await admit(case, venue, agent)
    case.admitted = True

    if is_chatid:
        return commands.chatid(case, served=True)
    if len(message.text) > limits.MESSAGE_CHARACTERS:
        limit = f"{limits.MESSAGE_CHARACTERS:,}"
        raise Refused("too-long", f"That message is over the limit of {limit} characters.")
    if agent not in case.settings.config.agents:
        raise Refused("agent-gone", f"The agent {plain(agent)} is not configured.")
    if run and agent != run.agent:
        busy, other = plain(handle(run.agent)), plain(handle(agent))
        raise Refused("other-agent", f"{busy} is at work here; ask {other} when that run ends.")

    terms = run or venue
    await check_target(case, terms.target, agent=agent, owner=terms.owner, admission=admission)
    return join(case, run) if run else await start(case, venue, agent)


def _route(case: Case, venue: Venue) -> Route | None:
    if venue.room is None:
        return None
    message = case.message
    return case.settings.routes.first(
        {
            "platform": [message.address.platform],
            "room": [message.address.room],
            "chat_jid": [message.address.chat, *case.situation.former_jids],
            "sender": [message.sender.id],
            "verb": [message.verb],
        }
    )


def _addresses_bot(case: Case, route: Route | None) -> bool:
    answer = route.answer if route else "mention"
    if case.message.sender.bot or answer == "none":
        return False
    verb = case.message.verb
    return verb in ("mention", "reaction") or (verb == "message" and answer == "all")


def _named_agent(case: Case, venue: Venue) -> str | None:
    words = case.message.text.split(maxsplit=1)
    first = words[0].lower().rstrip(",:") if words else None
    return next((agent for agent in venue.agents if handle(agent) == first), None)


async def _match_sessions_to_audience(case: Case) -> None:
    if await case.audience() == "public":
        end_private_sessions(case.situation, case.now, case.writes, case.outgoing)
    else:
        public = (session for session in case.situation.sessions if session.audience == "public")
        case.writes.extend(sessions.make_private(session.id) for session in public)
