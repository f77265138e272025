"""Posts and edits, and finds a post whose outcome is unknown."""

from datetime import datetime, timedelta

import structlog

from summons_adapter.platform import Part, Sent
from summons_core.chat import File, handle
from summons_core.errors import GiveUp
from summons_core.text import shorten
from summons_zulip import formatting, wire
from summons_zulip.api import Refused
from summons_zulip.link import Link
from summons_zulip.locating import locate, place_of
from summons_zulip.places import Direct, InChannel, Place

_SEARCHED = 100
_CLOCKS_DIFFER = timedelta(days=1)

log = structlog.get_logger()


class Sending:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._api = link.api
        self._opening: dict[tuple[int, str], str] = {}  # topics about to exist, and for which part

    async def send(self, part: Part) -> Sent:
        place = await locate(self._link, part.address)
        await self._check_audience(part, place)
        if isinstance(place, Direct) or not part.opens:
            return await self._post(part, place)
        wanted, spare = self._titles(part, place.channel)
        claimed = self._opening.setdefault(wanted.key, part.key) == part.key
        try:
            is_free = claimed and await self._is_new(wanted)
            return await self._post(part, wanted if is_free else spare)
        finally:
            if claimed:
                del self._opening[wanted.key]

    async def edit(self, id: int, part: Part) -> None:
        if (message := await self._api.message(id)) is None:
            return
        if message.stream_id:
            await self._check_audience(part, place_of(message))
        try:
            await self._api.call(object, "PATCH", f"messages/{id}", content=part.text)
        except Refused as error:  # edits can be switched off, and by default end after 10 minutes
            log.info("zulip.edit_refused", room=self._link.inlet.room, error=str(error))
            if part.post.kind != "status":
                await self.send(part)

    async def find(self, part: Part, since: datetime) -> Sent | None:
        """Zulip keeps no mark of ours, so look for the same text among posts with no record."""
        place = await locate(self._link, part.address)
        narrow = {**place.narrow(), "sender": self._link.roster.me}
        titles = []
        if isinstance(place, InChannel) and part.opens:
            titles = [title.key for title in self._titles(part, place.channel)]
            del narrow["topic"]
        for message in reversed(await self._api.messages(narrow, _SEARCHED)):
            if (
                message.sent_at > since - _CLOCKS_DIFFER
                and _is_text_of(part, message.content)
                and (not titles or place_of(message).key in titles)
                and not await self._link.posted_in(message.id)
            ):
                return self._sent(part, place, message.id)
        return None

    async def _post(self, part: Part, place: Place) -> Sent:
        content = part.text
        if part.file:
            content = f"{_label(part.file, part)}({await self._api.upload(part.file)})"
        request = {**place.recipient(), "content": content}
        created = await self._api.call(wire.Created, "POST", "messages", **request)
        return self._sent(part, place, created.id)

    def _sent(self, part: Part, place: Place, id: int) -> Sent:
        if isinstance(place, Direct):
            return Sent(str(id))
        return Sent(str(id), str(id) if part.opens else "", self._link.jids.channel(place.channel))

    async def _check_audience(self, part: Part, place: Place) -> None:
        """The address has been checked, but the topic may have left it since."""
        if part.post.audience == "public" or isinstance(place, Direct):
            return
        moved = self._link.jids.channel(place.channel) != part.address.chat
        if moved and not await self._api.is_private(place.channel):
            raise GiveUp("the post is private, and its topic is now in a public channel")

    def _titles(self, part: Part, channel: int) -> tuple[InChannel, InChannel]:
        """The title asked for, and one of the part's own, since a taken title opens nothing."""
        limit, suffix = self._link.organisation.max_topic_length, f" ({part.key[:6]})"
        title = "".join(char if char.isprintable() else " " for char in part.opens)
        return (
            InChannel(channel, shorten(title, limit)),
            InChannel(channel, (shorten(title, limit - len(suffix)) + suffix).lstrip()),
        )

    async def _is_new(self, place: InChannel) -> bool:
        if not place.topic or self._link.topics.at(place):
            return False
        return not await self._api.messages(place.narrow(), 1)


def _label(file: File, part: Part) -> str:
    return formatting.file_label(file.name, handle(part.post.agent))


def _is_text_of(part: Part, content: str) -> bool:
    if part.file:  # each upload has another path
        return content.startswith(f"{_label(part.file, part)}(/user_uploads/")
    return content.strip() == part.text.strip()
