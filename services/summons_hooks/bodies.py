"""Receiving bodies within a size, a time, and the memory that all requests share."""

import asyncio
from collections import Counter

from litestar.types import Receive

from summons_core import limits
from summons_hooks.request import Request, malformed, too_large, unavailable

_REQUEST_BYTES = 16 * limits.KIB  # what a request holds besides its body


class Allowance:
    """One request's part of the memory. No URL gets more than half, so none starves the rest."""

    def __init__(self, held: Counter[str], endpoint: str) -> None:
        self._held = held
        self._endpoint = endpoint
        self._bytes = 0

    def __enter__(self) -> "Allowance":
        self.take(_REQUEST_BYTES)
        return self

    def __exit__(self, *_: object) -> None:
        self._held[self._endpoint] -= self._bytes
        if not self._held[self._endpoint]:
            del self._held[self._endpoint]

    def take(self, size: int) -> None:
        most = limits.HOOK_MEMORY_BYTES
        if self._held[self._endpoint] + size > most // 2 or self._held.total() + size > most:
            raise unavailable("Too much is arriving at once; try again.")
        self._held[self._endpoint] += size
        self._bytes += size


async def receive_body(request: Request, receive: Receive, most: int, memory: Allowance) -> None:
    """Fills `request.body`. The server discards whatever still comes after a refusal."""
    if request.header("content-encoding").lower() not in ("", "identity"):
        raise malformed("The body is compressed; send it as it is.")
    if float(request.header("content-length") or 0) > most:
        raise too_large(most, "bytes")
    try:
        async with asyncio.timeout(limits.HOOK_BODY_SECONDS):
            while (event := await receive())["type"] == "http.request":
                if len(request.body) + len(event["body"]) > most:
                    raise too_large(most, "bytes")
                memory.take(len(event["body"]))
                request.body.extend(event["body"])
                if not event["more_body"]:
                    return
    except TimeoutError:
        reason = f"The body took more than {limits.HOOK_BODY_SECONDS} seconds to arrive."
        raise unavailable(reason, (b"connection", b"close")) from None
    raise malformed("The connection closed before the body ended.")
