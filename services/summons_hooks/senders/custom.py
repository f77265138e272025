"""Any JSON, verified and mapped as the response's `verify` and `fields` say."""

import hashlib
import re
from datetime import datetime
from functools import cache

import msgspec

from summons_core.resources import Response
from summons_core.responses import FieldMap, Status
from summons_hooks import verifying
from summons_hooks.document import Document
from summons_hooks.request import Request
from summons_hooks.senders.sender import Alert, Sender

_NAME = r'"[^"]+"|[^."\[\]]+'
_INDEX = r"\[[0-9]{1,9}\]"
PATH = re.compile(rf"(?:{_NAME}|{_INDEX})(?:\.(?:{_NAME})|{_INDEX})*")
_STEP = re.compile(f"{_INDEX}|{_NAME}")
_NUMBER = re.compile("0|[1-9][0-9]{0,8}")
# The names of times and counters, such as sent_at and retryCount, which change in a reminder.
_VOLATILE = re.compile(r"(?:^|[_.-]|(?<=[a-z])(?=[A-Z]))(?i:at|ts|time|timestamp|date|count)$")


def verify(request: Request, response: Response, now: datetime) -> None:
    how = response.verify
    if how.scheme == "hmac":
        assert how.header, "the configuration is checked"
        verifying.signed_body(request, response, now, header=how.header, prefix=how.prefix)
    elif how.scheme == "standard-webhooks":
        verifying.standard_webhooks(request, response, now)
    else:
        verifying.bearer(request, response, now)


def read(body: Document, request: Request, response: Response) -> Alert:
    paths = response.fields

    def text(path: str) -> str:
        return body.text(*_steps(path))

    status = _status(text(paths.status), paths)
    id_field = _steps(paths.delivery_id)[-1] if paths.delivery_id else None
    lasting = body.without(lambda name: name == id_field or _VOLATILE.search(name))
    news = hashlib.blake2b(msgspec.json.encode(lasting, order="sorted"), digest_size=16).hexdigest()
    own_id = text(paths.delivery_id) if paths.delivery_id else ""
    top_level, mapped = body.table(), msgspec.structs.astuple(paths)
    unmapped = {name: value for name, value in top_level.items() if name not in mapped}
    return Alert(
        status=status,
        event=text(paths.event) or status,
        key=text(paths.key) or text(paths.title) or news,
        title=text(paths.title) or text(paths.key) or "Untitled request",
        delivery_id=own_id or verifying.standard_header(request, "id"),
        summary=text(paths.summary),
        labels=unmapped | body.table(*_steps(paths.labels)),
        members=[top_level],
        links={"Link": text(paths.link)},
        news=(news,),
    )


def _status(value: str, paths: FieldMap) -> Status:
    lists: dict[Status, tuple[str, ...]] = {
        "resolved": paths.resolved,
        "update": paths.update,
        "ignore": paths.ignore,
    }
    wanted = value.strip().casefold()
    return next((s for s, values in lists.items() if wanted in map(str.casefold, values)), "firing")


@cache
def _steps(path: str) -> tuple[str | int, ...]:
    """As in `alerts[0].labels."app.kubernetes.io/name"`. `alerts.0` is an index too."""
    names = (step.strip('"[]') for step in _STEP.findall(path))
    return tuple(int(name) if _NUMBER.fullmatch(name) else name for name in names)


SENDER = Sender(
    title="a custom sender",
    verify=verify,
    read=read,
    options=("verify", "fields"),
    steps=(
        "Have your tool POST JSON to `<URL>`.",
        "Send `Authorization: Bearer <secret>`, or sign as the response's `verify` table says.",
        "Send the fields below, or say in the response's `fields` table where yours are.",
    ),
    snippet="""\
{"status": "firing", "key": "backup/db-1", "title": "The nightly backup failed",
 "summary": "Exit code 3", "url": "https://example.com/jobs/7", "labels": {"team": "data"}}""",
)
