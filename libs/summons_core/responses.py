"""What a response is set up with, and what its webhook or schedule tells the router."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from summons_core.chat import Address, Sender
from summons_core.messages import Inbound, Message, shard_of

Status = Literal["firing", "resolved", "update", "ignore"]
Mode = Literal["per-alert", "per-request", "shared", "none"]


class Verification(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How a custom sender proves itself. Grafana takes the two header names."""

    scheme: Literal["bearer", "hmac", "standard-webhooks"] = "bearer"
    header: str | None = None
    prefix: str = ""
    encoding: Literal["hex", "base64"] = "hex"
    timestamp_header: str | None = None


class FieldMap(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Paths into a custom payload, and which of its status values mean what."""

    status: str = "status"
    title: str = "title"
    key: str = "key"
    summary: str = "summary"
    link: str = "url"
    event: str = "event"
    labels: str = "labels"
    delivery_id: str | None = None
    # Any other value, or none, is firing.
    resolved: tuple[str, ...] = ("resolved",)
    update: tuple[str, ...] = ("update",)
    ignore: tuple[str, ...] = ("ignore",)


class Reading(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`title`, `key` and `event` are one short line each, and fit a Postgres `text` column."""

    status: Status
    title: str
    key: str  # which alert it is, within its response; may be empty when ignored
    event: str = ""  # the sender's name for what happened


class Card(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The alert for people to read. All of it is the sender's plain text: escape it in a post."""

    summary: str = ""
    fields: tuple[tuple[str, str], ...] = ()  # name and value
    links: tuple[tuple[str, str], ...] = ()  # label and http(s) URL, with no space, <> or ()


def origin_of(response: str) -> str:
    """Its key in the config, which its runs are counted against."""
    return f"responses.{response}"


class ForResponse(Message, frozen=True, kw_only=True):
    response: str  # its name under [responses]
    id: str  # with `response`, the same however often this is delivered
    received_at: datetime

    @property
    def key(self) -> str:
        # A chat's key always has a "|", and a name never does.
        return origin_of(self.response)

    @property
    def subject(self) -> str:
        return f"summons.in.{shard_of(self.key)}"


class Delivery(ForResponse, frozen=True, kw_only=True):
    """A verified request, or a schedule's firing, which has a `reading.key` of its own each time.

    Where the sender names its deliveries, its retries have the same `id`. Where it does not, `id`
    is new for each request and `body_digest` is set: a retry is then a request with the same
    `body_digest` as the last one for its alert, at most `limits.HOOK_RETRY_SECONDS` earlier.
    """

    reading: Reading
    body_digest: str = ""
    # It opens nothing. A resolution may lack the labels that its firing had, so one that is
    # filtered still belongs in the thread of an alert that was let through.
    filtered: bool = False
    news: str  # a digest; the same as last time for this alert means that nothing is new
    card: Card = Card()
    payload: str = ""  # untrusted, without known secrets, clipped; empty if ignored or scheduled


class Rejected(ForResponse, frozen=True, kw_only=True):
    """Requests that were turned away for one reason since the last such message."""

    http_status: int
    reason: str  # our own words, with nothing from the request
    count: int = 1


def hook_message(name: str, agent: str, *, id: str, text: str, now: datetime) -> Inbound:
    """A request to a plain hook. It addresses the agent, but as a bot: never a command or a pin."""
    return Inbound(
        address=Address("hook", "", f"hook:{agent}/{name}"),
        id=id,
        channel=name,
        sender=Sender(f"hook:{name}", name, bot=True),
        verb="mention",
        text=text,
        sent_at=now,
    )
