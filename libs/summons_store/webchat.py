"""What the web chat shows: each conversation's transcript, and its files."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from summons_core.chat import Address, File, image_type
from summons_core.ids import digest
from summons_core.messages import Button, PostKind
from summons_store.store import Store, Write, write

Kind = PostKind | Literal["message", "press"]  # the last two are the visitor's


class Attachment(Struct, frozen=True):
    id: str
    name: str
    size: int
    image: bool


class Entry(Struct, kw_only=True):
    id: str
    position: int
    revision: int
    kind: Kind
    agent: str
    text: str
    buttons: tuple[Button, ...]
    files: tuple[Attachment, ...]
    at: datetime


def file_id(address: Address, entry: str, number: int) -> str:
    return digest(_transcript(address), entry, str(number))


def add(
    address: Address,
    id: str,
    kind: Kind,
    text: str,
    at: datetime,
    *,
    agent: str = "",
    buttons: Sequence[Button] = (),
    files: Sequence[File] = (),
) -> list[Write]:
    """A Conflict if the transcript already has this id."""
    transcript = _transcript(address)
    kept = {file_id(address, id, number): file for number, file in enumerate(files)}
    attachments = [
        Attachment(key, file.name, len(file.data), image_type(file.data) is not None)
        for key, file in kept.items()
    ]
    entry = write(
        """INSERT INTO web_entries
           SELECT $1, $2, revision, revision, $3, $4, $5, $6, $7, $8
           FROM next_web_revision($1) revision""",
        *(transcript, id, kind, agent, text, buttons, attachments, at),
    )
    keep = "INSERT INTO web_files VALUES ($1, $2, $3, $4)"
    return [entry, *(write(keep, key, transcript, f.name, f.data) for key, f in kept.items())]


def edit(address: Address, id: str, text: str, buttons: Sequence[Button]) -> Write:
    return write(
        """UPDATE web_entries SET text = $3, buttons = $4, revision = next_web_revision($1)
           WHERE transcript = $1 AND id = $2""",
        _transcript(address),
        id,
        text,
        buttons,
    )


async def newest(store: Store, address: Address, before: int, limit: int) -> list[Entry]:
    """The last `limit` entries before a position, newest first."""
    return await store.rows(
        Entry,
        """SELECT * FROM web_entries WHERE transcript = $1 AND position < $2
           ORDER BY position DESC LIMIT $3""",
        _transcript(address),
        before,
        limit,
    )


async def changed(store: Store, address: Address, after: int, limit: int) -> list[Entry]:
    """The first `limit` entries that were added or edited after a revision."""
    return await store.rows(
        Entry,
        """SELECT * FROM web_entries WHERE transcript = $1 AND revision > $2
           ORDER BY revision LIMIT $3""",
        _transcript(address),
        after,
        limit,
    )


async def buttons_on_offer(store: Store, address: Address) -> list[Button]:
    return await store.values(
        Button,
        "SELECT json_array_elements(buttons) FROM web_entries WHERE transcript = $1",
        _transcript(address),
    )


async def file(store: Store, address: Address, id: str) -> File | None:
    sql = "SELECT name, data FROM web_files WHERE transcript = $1 AND id = $2"
    return await store.row(File, sql, _transcript(address), id)


async def image(store: Store, id: str) -> bytes | None:
    """For a reference on an Inbound, which the server made itself."""
    return await store.value(bytes, "SELECT data FROM web_files WHERE id = $1", id)


def _transcript(address: Address) -> str:
    return digest(address.chat, address.thread)
