"""What a sender's module provides, and what its reader returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec import Struct

from summons_core import limits
from summons_core.resources import Response
from summons_core.responses import Status
from summons_hooks.document import Document, from_json
from summons_hooks.request import Request


class Alert(Struct, kw_only=True):
    """In the sender's own words, of any length. What is empty is dropped later."""

    status: Status
    event: str
    key: str = ""
    title: str = ""
    delivery_id: str = ""
    summary: str = ""
    labels: dict[str, str] = {}  # shown, and open to `match`
    tags: Sequence[str] = ()  # likewise, as `tag`
    members: Sequence[dict[str, str]] = ()  # the labels of each alert in a group, for `match`
    fields: dict[str, str] = {}  # only shown
    links: dict[str, str] = {}
    # What makes it more than a repeat. By default, all that is shown but the links.
    news: Sequence[str] = ()
    wanted_by_default: bool = True  # by a response with no `match`


def statuses(**events: str) -> dict[str, Status]:
    """A table from event to status, given each status's events with commas between."""
    order: tuple[Status, ...] = ("firing", "resolved", "update")
    return {event: s for s in order if s in events for event in events[s].split(", ")}


def _json_body(request: Request) -> Document:
    return from_json(request.body)


@dataclass(frozen=True, kw_only=True)
class Sender:
    title: str
    verify: Callable[[Request, Response, datetime], None]  # raises Refusal
    read: Callable[[Document, Request, Response], Alert]
    parse: Callable[[Request], Document] = _json_body
    body_bytes: int = limits.HOOK_BODY_BYTES
    omits: tuple[str, ...] = ()  # endings of field names that the agent does not get
    options: tuple[str, ...] = ()  # the keys of a response that only this sender takes
    # How to connect it, in Markdown. <URL> and <secret> stand for the response's own.
    steps: tuple[str, ...]
    snippet: str = ""
