"""What the routes, the pins and the open runs make of a message, before its words are read."""

from dataclasses import dataclass

from msgspec import structs

from summons_core.resources import Route
from summons_policy.routes import facts_of
from summons_policy.scopes import is_within
from summons_router.case import Case
from summons_router.venues import Venue
from summons_store.conversations import OpenRun

_NO_ROUTE = Route()


@dataclass(frozen=True, slots=True)
class Scene:
    venue: Venue
    route: Route
    run: OpenRun | None  # the one that a request would join
    pinned_agent: str

    @property
    def unpinned_agent(self) -> str:
        return self.route.agent or self.venue.agents[0]

    @property
    def agent(self) -> str:
        """The current folder: who gets a request that names nobody."""
        return self.run.agent if self.run else self.pinned_agent or self.unpinned_agent


def set_scene(case: Case, venue: Venue) -> Scene:
    """Also settles the case's topic."""
    situation, route = case.situation, _route(case, venue)
    by_topic = {run.topic: run for run in situation.runs}
    # A response's run is opened with no route, so no route's topic may lead away from it.
    unpinned = "" if "" in by_topic and by_topic[""].is_response else route.topic
    if (situation.followed_topic or unpinned) not in by_topic:
        case.pinned_topic = situation.pinned_topic
    case.topic = case.pinned_topic or unpinned
    pinned = situation.pinned_agent if situation.pinned_agent in case.settings.config.agents else ""
    if pinned and not _open_to_sender(case, venue, pinned):
        pinned = ""
    if route.agent and not _open_to_sender(case, venue, route.agent):
        route = structs.replace(route, agent=None)
    return Scene(venue, route, by_topic.get(case.topic), pinned)


def _open_to_sender(case: Case, venue: Venue, folder: str) -> bool:
    """A response's thread admits more people than its room does, but only to its own agent."""
    if not venue.is_response or is_within(folder, venue.agents[0]):
        return True
    return case.settings.grants.allows(case.message.sender.id, "interact", folder)


def _route(case: Case, venue: Venue) -> Route:
    if venue.room is None:
        return _NO_ROUTE
    message = case.message
    verb = "mention" if case.depth else message.verb  # an agent's message is meant for the bot
    facts = facts_of(message.address, message.sender.id, verb, case.situation.former_jids)
    return case.settings.routes.first(facts) or _NO_ROUTE
