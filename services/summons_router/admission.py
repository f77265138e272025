"""Step 2: may this person ask?"""

from typing import Literal

from summons_core import limits
from summons_core.asks import AskMember, AskPrivateMember
from summons_core.resources import Room
from summons_policy.scopes import is_within
from summons_router.case import Case, Refused
from summons_router.venues import Venue, listed_channels

Admission = Literal["by rule", "by grant"]


async def admit(case: Case, venue: Venue, agent: str) -> Admission:
    """`agent` is the one that would in fact run or be joined. A failed look-up raises."""
    admission = await _admission(case, venue, agent)
    case.admitted = True
    if len(case.message.text) > limits.MESSAGE_CHARACTERS:
        limit = f"{limits.MESSAGE_CHARACTERS:,}"
        raise Refused("too-long", f"That message is over the limit of {limit} characters.")
    return admission


async def may_ask(case: Case, venue: Venue, agent: str) -> bool:
    try:
        await _admission(case, venue, agent)
    except Refused:
        return False
    return True


def may_pin(case: Case, venue: Venue, principal: str, folder: str) -> bool:
    if any(is_within(folder, agent) for agent in venue.agents):
        return True
    return not venue.is_link and case.settings.grants.allows(principal, "interact", folder)


async def _admission(case: Case, venue: Venue, agent: str) -> Admission:
    verdict = case.settings.grants.verdict(case.message.sender.id, "interact", agent)
    if verdict == "deny":
        raise Refused("denied")
    if venue.room is None or await _allowed(case, venue.room, venue.allow):
        return "by rule"
    if verdict == "allow":
        return "by grant"
    raise Refused("not-allowed")


async def _allowed(case: Case, room: Room, allow: tuple[str, ...]) -> bool:
    address, user = case.message.address, case.message.sender.user
    if f"user:{user}" in allow:
        return True
    if "everyone" in allow and await _counts_as_everyone(case, room):
        return True
    for entry in allow:
        kind, _, group = entry.partition(":")
        if kind == "group" and await case.ask(AskMember(address=address, user=user, group=group)):
            return True
    return False


async def _counts_as_everyone(case: Case, room: Room) -> bool:
    message = case.message
    if not message.direct:
        return await case.audience() == "private"
    listed = listed_channels(room) or ()
    channels = tuple(c for c in listed if "everyone" in room.channel_allow.get(c, room.allow))
    if not (room.anyone_can_add_bot and channels):
        return False
    return await case.ask(
        AskPrivateMember(address=message.address, user=message.sender.user, channels=channels)
    )
