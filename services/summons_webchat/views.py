"""Entries as the history and the event stream give them."""

import asyncio
from collections.abc import Sequence

from msgspec import structs

from summons_pages.markdown import render
from summons_store.webchat import Entry

PAGE_ENTRIES = 50


class View(Entry, kw_only=True):
    html: str | None  # none for what the visitor wrote, which is shown as it was typed


async def views(entries: Sequence[Entry]) -> list[View]:
    # In a thread, so that a long answer does not hold up everyone else's.
    return await asyncio.to_thread(lambda: [_view(entry) for entry in entries]) if entries else []


def _view(entry: Entry) -> View:
    html = None if entry.kind in ("message", "press") else str(render(entry.text))
    return View(**structs.asdict(entry), html=html)
