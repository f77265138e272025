"""Hands a request to a response's reader, with no server between."""

import json
from datetime import UTC, datetime

from summons_core.resources import Response
from summons_core.secret import Redactor, Secret
from summons_hooks.deliveries import Reader
from summons_hooks.request import Request
from tests.hooks.signing import SECRET, proof

NOW = datetime(2026, 5, 1, 8, tzinfo=UTC)


def encoded(body):
    if isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body, indent=1)).encode()


def read(sent, *, signed=None, **keys):
    """`signed` replaces the right proof, and `keys` are the response's."""
    body = encoded(sent.body)
    headers = (sent.headers or {}) | (proof(sent.source, body, NOW) if signed is None else signed)
    raw = {name.lower().encode(): value.encode("latin-1") for name, value in headers.items()}
    response = Response(source=sent.source, secret=Secret(SECRET), **keys)
    reader = Reader("pager", response, Redactor.of([Secret(SECRET)]))
    return reader.read(Request(raw, bytearray(body)), NOW)
