"""From a request to a Delivery: verified, read, filtered, cut to size and free of secrets."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import islice
from urllib.parse import quote

import msgspec

from summons_core import limits
from summons_core.ids import digest, new_id
from summons_core.resources import Response
from summons_core.responses import Card, Delivery, Reading
from summons_core.secret import Redactor
from summons_core.text import shorten
from summons_hooks.matching import lets_through, parse_match
from summons_hooks.request import Request, malformed
from summons_hooks.senders import SENDERS
from summons_hooks.senders.sender import Alert

# How the names of fields that hold credentials end, in lowercase.
_SECRET_ENDINGS = (
    *("secret", "password", "passwd", "passphrase", "token", "authorization", "dsn"),
    *("cookie", "cookies", "credential", "credentials"),
    *(
        f"{kind}{joint}key"
        for kind in ("api", "access", "private", "secret", "signing", "routing", "integration")
        for joint in ("", "_", "-")
    ),
)
_WEB_LINK = re.compile(r"https?://[^/?#@\s]+(?:[/?#]|$)", re.IGNORECASE)
_COLOUR_OR_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\0-\x08\x0e-\x1b\x7f]")
_SAFE_IN_LINK = "%/:?#@!$&*+,;=~"
# Only this much of a text is looked at. It is far more than is kept, so that a secret which is cut
# in two, and so not recognised, is not among what is kept.
_LOOKED_AT = 4 * limits.ALERT_PAYLOAD_CHARACTERS + limits.SECRET_BYTES


class Reader:
    """Reads the requests to one response."""

    def __init__(self, name: str, response: Response, redact: Redactor) -> None:
        assert response.source
        self.name = name
        self.sender = SENDERS[response.source]
        self._response = response
        self._redact = redact
        self._terms = parse_match(response.match)
        self._omitted = _SECRET_ENDINGS + self.sender.omits

    def read(self, request: Request, now: datetime) -> Delivery:
        """Raises Refusal. Nothing is parsed until it is verified."""
        self.sender.verify(request, self._response, now)
        body = self.sender.parse(request)
        shareable = body.without(self._is_omitted)
        alert = self._complete(self.sender.read(body, request, self._response))
        ignored = alert.status == "ignore"
        return Delivery(
            response=self.name,
            id=digest(alert.delivery_id) if alert.delivery_id else new_id(),
            body_digest="" if alert.delivery_id else hashlib.sha256(request.body).hexdigest(),
            received_at=now,
            reading=self._reading(alert),
            filtered=not (ignored or lets_through(self._terms, alert)),
            news=digest(*(part[:_LOOKED_AT] for part in alert.news)),
            card=self._card(alert),
            payload="" if ignored else self._quote(shareable),
        )

    def _complete(self, alert: Alert) -> Alert:
        if not alert.event:
            raise malformed(f"The request names no event, as one from {self.sender.title} would.")
        if not alert.key and alert.status in ("firing", "resolved"):
            raise malformed(f"The body lacks the id that {self.sender.title} gives each alert.")
        if not alert.key:
            alert.status = "ignore"
        alert.news = alert.news or (
            *(alert.status, alert.event, alert.title, alert.summary),
            *(*alert.labels.values(), *alert.fields.values(), *alert.tags),
        )
        return alert

    def _reading(self, alert: Alert) -> Reading:
        key, event = self._line(alert.key), self._line(alert.event)
        return Reading(
            status=alert.status,
            title=self._line(alert.title) or key or event,
            # Keys that differ must still differ once they are made printable.
            key=key if key == alert.key else f"{key[:100]}#{digest(alert.key)}",
            event=event,
        )

    def _card(self, alert: Alert) -> Card:
        shown = {**alert.fields, "tags": ", ".join(alert.tags), **alert.labels}
        return Card(
            summary=self._line(alert.summary, limits.ALERT_SUMMARY_CHARACTERS),
            fields=tuple(islice(self._pairs(shown), limits.ALERT_FIELDS)),
            links=tuple(self._links(alert.links)),
        )

    def _pairs(self, pairs: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        for name, value in pairs.items():
            if value and not self._is_omitted(name):
                yield self._line(name), self._line(value)

    def _links(self, links: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        for label, url in links.items():
            fits = len(url) <= limits.ALERT_LINK_CHARACTERS
            if fits and _WEB_LINK.match(url) and self._redact(url) == url:
                yield label, quote(url, safe=_SAFE_IN_LINK)

    def _line(self, text: str, limit: int = limits.ALERT_LINE_CHARACTERS) -> str:
        printable = _COLOUR_OR_CONTROL.sub("", text[:_LOOKED_AT])
        return shorten(self._redact(printable)[: 4 * limit], limit)

    def _quote(self, value: object) -> str:
        """Cut before it is decoded: with one emoji in it, a text takes four bytes a character."""
        data, most = msgspec.json.encode(value), limits.ALERT_PAYLOAD_CHARACTERS
        head = self._redact(data[:_LOOKED_AT].decode(errors="ignore"))
        if len(data) <= _LOOKED_AT and len(head) <= most:
            return head
        tail = self._redact(data[-_LOOKED_AT:].decode(errors="ignore"))
        gap = f"[the middle of {len(data):,} bytes is left out]"
        return f"{head[: most // 2]}\n{gap}\n{tail[-most // 2 :]}"

    def _is_omitted(self, name: str) -> bool:
        return name.lower().endswith(self._omitted)
