"""An album arrives as several messages, with nothing to mark the last. This makes them one."""

from datetime import datetime, timedelta

import msgspec
from msgspec import Struct, structs

from summons_adapter.inlet import Inlet
from summons_core.messages import Inbound

QUIET_SECONDS = 1  # with no further photo, an album is taken to be whole

_CURSOR = "albums"


class _Album(Struct):
    id: str
    grown_at: datetime
    pieces: dict[str, Inbound] = {}

    def whole(self) -> Inbound:
        pieces = self.pieces.values()
        lead = max(pieces, key=lambda piece: (piece.verb == "mention", bool(piece.text)))
        return structs.replace(
            lead,
            text="\n".join(piece.text for piece in pieces if piece.text),
            images=tuple(dict.fromkeys(image for piece in pieces for image in piece.images)),
        )


class Albums:
    """At most one waits for each chat. It is kept in Postgres, so its updates can be confirmed."""

    def __init__(self, inlet: Inlet, saved: str) -> None:
        self._inlet = inlet
        self._saved = saved
        self._waiting = msgspec.json.decode(saved, type=dict[str, _Album])
        for album in self._waiting.values():  # the rest of it may be in the next poll
            album.grown_at = inlet.clock.now()

    @classmethod
    async def load(cls, inlet: Inlet) -> "Albums":
        return cls(inlet, (await inlet.cursors()).get(_CURSOR, "{}"))

    @property
    def waiting(self) -> bool:
        return bool(self._waiting)

    def take(self, message: Inbound, album_id: str | None) -> list[Inbound]:
        """What is ready to publish now. Anything else said in a chat completes its album."""
        chat, ready = message.address.chat, []
        if chat in self._waiting and self._waiting[chat].id != album_id:
            ready.append(self._waiting.pop(chat).whole())
        if album_id is None:
            return [*ready, message]
        now = self._inlet.clock.now()
        album = self._waiting.setdefault(chat, _Album(album_id, now))
        album.pieces[message.id], album.grown_at = message, now
        return ready

    def gone_quiet(self) -> list[Inbound]:
        since = self._inlet.clock.now() - timedelta(seconds=QUIET_SECONDS)
        chats = [chat for chat, album in self._waiting.items() if album.grown_at <= since]
        return [self._waiting.pop(chat).whole() for chat in chats]

    async def save(self) -> None:
        """Call after publishing, and before confirming."""
        if (state := msgspec.json.encode(self._waiting).decode()) != self._saved:
            await self._inlet.save_cursors({_CURSOR: state})
            self._saved = state
