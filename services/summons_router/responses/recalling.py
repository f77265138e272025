"""The last thread of an alert that fires again, and what was found in it."""

from contextlib import suppress
from typing import NamedTuple

from summons_bus.asking import ask
from summons_core import limits
from summons_core.asks import AskLink
from summons_core.chat import Address
from summons_core.errors import SummonsError
from summons_core.messages import UNOPENED
from summons_core.text import clip
from summons_router.responses.arrival import Arrival
from summons_router.responses.places import Seat
from summons_store import alerts

_ANSWERS = 3


class LastTime(NamedTuple):
    link: str
    found: str


async def last_time(arrival: Arrival, seat: Seat) -> LastTime | None:
    """Only within one channel: what its people were told is not for another's."""
    home, here = arrival.home, seat.address
    if home is None or home.conversation == seat.conversation:
        return None
    if (home.address.room, home.address.chat) != (here.room, here.chat):
        return None
    if arrival.takes_every_request and arrival.alert.status != "resolved":
        return None
    findings = await alerts.findings(arrival.runtime.store, home.conversation, _ANSWERS)
    page = arrival.runtime.run_url(findings.run) if findings.run else ""
    found = "\n\n".join(filter(None, [*findings.answers, findings.summary]))
    link = await _permalink(arrival, home.address) or page
    return LastTime(link, clip(found, limits.ALERT_FINDINGS_CHARACTERS))


async def _permalink(arrival: Arrival, thread: Address) -> str:
    if thread.room and not thread.thread.startswith(UNOPENED):
        with suppress(SummonsError):  # no alert waits for a link
            return await ask(arrival.runtime.bus, AskLink(address=thread))
    return ""
