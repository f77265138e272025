"""Steps 4 to 8: a message that is meant for an agent."""

from summons_core.chat import handle
from summons_core.text import code, plain
from summons_router.admission import Admission, admit, may_pin
from summons_router.case import Case, Decision, Refused
from summons_router.scene import Scene
from summons_router.starting import join, start, start_side
from summons_router.targets import check_target
from summons_router.venues import Venue


async def take_request(case: Case, scene: Scene) -> Decision:
    venue, run = scene.venue, scene.run
    agent = _named_agent(case, venue) or scene.agent
    admission = await admit(case, venue, agent)
    _require_configured(case, agent)
    _require_live_pin(case, scene, agent)
    if run and agent != run.agent:
        busy, other = plain(handle(run.agent)), plain(handle(agent))
        raise Refused("other-agent", f"{busy} is at work here; ask {other} when that run ends.")
    run = run or case.situation.set_aside(agent, case.topic)
    terms = run or venue
    await check_target(case, terms.target, agent=agent, owner=terms.owner, admission=admission)
    return join(case, run) if run else await start(case, venue, agent)


async def take_side_request(
    case: Case, venue: Venue, agent: str, admission: Admission, *, root: bool = False
) -> Decision:
    _require_configured(case, agent)
    await check_target(
        case, venue.target, agent=agent, owner=venue.owner, admission=admission, root=root
    )
    return await start_side(case, venue, agent, root=root)


def _named_agent(case: Case, venue: Venue) -> str | None:
    words = case.message.text.split(maxsplit=1)
    first = words[0].lower().rstrip(",:") if words else None
    return next((agent for agent in venue.agents if handle(agent) == first), None)


def _require_live_pin(case: Case, scene: Scene, agent: str) -> None:
    """A pin opens a folder to the whole chat, for as long as the grant behind it stands."""
    if agent != scene.pinned_agent or agent == scene.unpinned_agent:
        return
    if not any(
        may_pin(case, scene.venue, who, agent) for who in (case.situation.pinner, case.asker)
    ):
        why = (
            f"Whoever pinned {code(agent)} has lost access to it. Send `@` alone to clear the pin."
        )
        raise Refused("pin-lapsed", why)


def _require_configured(case: Case, agent: str) -> None:
    if agent not in case.settings.config.agents:
        raise Refused("agent-gone", f"The agent {plain(agent)} is not configured.")
