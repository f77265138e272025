"""What receiving and sending share, for as long as a room is connected."""

from dataclasses import dataclass
from functools import partial

from summons_adapter.inlet import Inlet
from summons_store import posts
from summons_zulip import wire
from summons_zulip.api import Api
from summons_zulip.places import Jids
from summons_zulip.roster import Roster
from summons_zulip.topics import Topics


@dataclass(frozen=True, slots=True)
class Link:
    inlet: Inlet
    api: Api
    jids: Jids
    organisation: wire.Organisation
    roster: Roster
    topics: Topics

    async def posted_in(self, message: int) -> str | None:
        """The chat that we sent a message to. A reaction does not say, and it may have moved."""
        find = partial(posts.chat_of, self.inlet.runtime.store, self.inlet.room, str(message))
        return await self.inlet.clock.insist(find)
