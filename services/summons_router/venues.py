"""Step 1: is this chat served, and on what terms?"""

from dataclasses import dataclass

from summons_core.chat import Audience
from summons_core.resources import ADMIN, ChatLink, Room
from summons_router.case import Case


@dataclass(frozen=True, slots=True, kw_only=True)
class Venue:
    """A room, a chat link, a hook or a response's thread, as the rest of the ladder sees it."""

    origin: str  # its key in the config
    agents: tuple[str, ...]
    target: str | None
    owner: str
    runs_per_hour: int
    quiet_minutes: tuple[float, float]
    room: Room | None = None  # with none, whoever reached it holds its token
    allow: tuple[str, ...] = ()
    branch: str | None = None
    audience: Audience | None = None  # with none, the platform knows

    @property
    def is_link(self) -> bool:
        """It takes few commands, and keeps its visitors to its agent's folder."""
        return self.origin.startswith(("chat_links.", "hooks."))

    @property
    def is_response(self) -> bool:
        return self.origin.startswith("responses.")


def listed_channels(room: Room) -> tuple[str, ...] | None:
    """None stands for every channel that the bot is in."""
    if room.channels is not None:
        return room.channels
    if room.targets and room.target is None:
        return tuple(room.targets)
    return () if room.anyone_can_add_bot else None


def venue_of(case: Case) -> Venue | None:
    config, message = case.settings.config, case.message
    if room := config.rooms.get(message.address.room):
        return room_terms(case, room) if _is_served(case, room) else None
    if message.address.room:
        return None
    if message.address.platform == "hook":
        hook = config.hooks.get(message.channel)
        return _of_link(f"hooks.{message.channel}", hook) if hook else None
    if message.sender.id == ADMIN:  # `summons chat`, which only the operator can run
        agent = message.address.chat.partition(":")[2]
        return _of_link("terminal", ChatLink(agent=agent, private=True))
    if link := config.chat_links.get(message.channel):
        return _of_link(f"chat_links.{message.channel}", link)
    return None


def _channels(case: Case) -> tuple[str, ...]:
    return (case.message.channel, *case.situation.former_channels)


def _is_served(case: Case, room: Room) -> bool:
    listed = listed_channels(room)
    return case.message.direct or listed is None or any(c in listed for c in _channels(case))


def room_terms(case: Case, room: Room) -> Venue:
    channels = _channels(case)
    overrides = (room.channel_allow[c] for c in channels if c in room.channel_allow)
    return Venue(
        origin=f"rooms.{case.message.address.room}",
        agents=room.agents,
        target=next((room.targets[c] for c in channels if c in room.targets), room.target),
        owner=room.owner,
        runs_per_hour=room.runs_per_hour,
        quiet_minutes=room.quiet_minutes,
        room=room,
        allow=next(overrides, room.allow),
    )


def _of_link(origin: str, link: ChatLink) -> Venue:
    return Venue(
        origin=origin,
        agents=(link.agent,),
        target=link.target,
        owner=link.owner,
        runs_per_hour=link.runs_per_hour,
        quiet_minutes=link.quiet_minutes,
        audience="private" if link.private else "public",
    )
