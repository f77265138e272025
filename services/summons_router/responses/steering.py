"""Steps 1 and 2 in a response's thread, where everyone in the private channel may ask."""

from summons_core.errors import NotYet
from summons_core.responses import origin_of
from summons_router.case import Case
from summons_router.moves import end_private_sessions
from summons_router.responses.places import STUCK_AFTER
from summons_router.venues import Venue


async def venue_in_thread(case: Case, usual: Venue | None) -> Venue | None:
    """`usual` is what the room alone makes of the message."""
    _wait_for_opening(case)
    config, room = case.settings.config, case.settings.config.rooms.get(case.message.address.room)
    if room is None or (name := _response_here(case, served=usual is not None)) is None:
        return usual
    if await case.audience() == "public":
        end_private_sessions(case.situation, case.now, case.writes, case.outgoing)
        return usual
    response = config.responses[name]
    return Venue(
        origin=origin_of(name),
        agents=(response.agent,),
        target=response.target,
        branch=response.branch,
        owner=response.owner,
        runs_per_hour=response.runs_per_hour,
        quiet_minutes=response.quiet_minutes,
        room=room,
        allow=("everyone",),
    )


def _wait_for_opening(case: Case) -> None:
    """A reply can reach us before the adapter has recorded which thread it has just opened."""
    since, message = case.situation.opening_since, case.message
    starts_thread = message.top_level or message.id == message.address.thread
    if since and case.now - since < STUCK_AFTER and not starts_thread:
        raise NotYet("a response is opening a thread in this chat")


def _response_here(case: Case, *, served: bool) -> str | None:
    """A served chat with no threads is a response's only while its run is open."""
    situation = case.situation
    names = [name for name in situation.responses if name in case.settings.config.responses]
    origins = {run.origin for run in situation.runs}
    at_work = next((name for name in names if origin_of(name) in origins), None)
    if at_work or (served and not case.message.address.thread):
        return at_work
    return next(iter(names), None)
