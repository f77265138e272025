"""The connection to NATS, and publishing on it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress

import nats
import structlog
from msgspec import Struct, json
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.errors import NotFoundError

from summons_bus.streams import LARGE_MESSAGES, ensure_streams
from summons_core.errors import FixSetup, GiveUp, TryAgain, reason_of
from summons_core.ids import digest, new_id
from summons_core.messages import Event, Message

KEY_HEADER = "Summons-Key"
LARGE_HEADER = "Summons-Large"  # names the object that holds the body
_HEADER_ROOM = 4096
_PUBLISH_SECONDS = 5

log = structlog.get_logger()


class Envelope(Struct, frozen=True, array_like=True):
    """A message as the bus and the outbox carry it."""

    subject: str
    key: str
    body: bytes
    id: str = ""  # JetStream drops a repeat of an id for two minutes

    @classmethod
    def of(cls, message: Message, *, id: str = "") -> "Envelope":
        key = "" if isinstance(message, Event) else digest(message.key)
        return cls(message.subject, key, json.encode(message), id)


@contextmanager
def bus_errors() -> Iterator[None]:
    try:
        yield
    except (nats.errors.Error, TimeoutError, OSError) as error:
        raise TryAgain(f"NATS: {reason_of(error)}") from error


class Bus:
    def __init__(self, replicas: int) -> None:
        self.client = Client()
        self.jetstream = self.client.jetstream()
        self.on_reconnect: set[Callable[[], None]] = set()
        self._replicas = replicas

    @classmethod
    @asynccontextmanager
    async def connect(cls, url: str, *, replicas: int = 1) -> AsyncIterator["Bus"]:
        """`url` may list a cluster's servers, with commas between."""
        bus = cls(replicas)
        try:
            await bus._open(url.split(","))
            yield bus
        finally:
            with suppress(nats.errors.Error, OSError):
                await bus.client.close()

    async def _open(self, servers: list[str]) -> None:
        failure: Exception | None = None

        async def on_error(error: Exception) -> None:
            nonlocal failure
            if str(error) != str(failure):
                log.warning("nats.error", error=str(error))
            failure = error

        async def on_reconnect() -> None:
            for callback in self.on_reconnect:
                callback()

        try:
            # The client would try forever, which is right only once it has been connected.
            async with asyncio.timeout(10):
                await self.client.connect(
                    servers,
                    max_reconnect_attempts=-1,
                    reconnect_time_wait=0.2,  # type: ignore[arg-type]
                    ping_interval=10,
                    error_cb=on_error,
                    reconnected_cb=on_reconnect,
                )
            await self.ensure_streams()
        except (TimeoutError, nats.errors.Error, TryAgain) as error:
            kind = FixSetup if isinstance(error, nats.errors.Error) else TryAgain
            reason = reason_of(failure or error)
            raise kind(f"Cannot use NATS with JetStream at SUMMONS_NATS_URL: {reason}") from error

    async def ping(self) -> None:
        """A server that has stopped still holds its connections."""
        if not self.client.is_connected:
            raise TryAgain("not connected")
        with bus_errors():
            await self.client.flush()

    async def ensure_streams(self) -> None:
        with bus_errors():
            await ensure_streams(self.jetstream, self._replicas)

    async def publish(self, envelopes: Sequence[Envelope]) -> None:
        """Return once JetStream has them all, in this order."""
        if not self.client.is_connected:
            raise TryAgain("NATS is not connected")
        receipts = []
        try:
            with bus_errors():
                for envelope in envelopes:
                    body, headers = await self.pack(envelope.body, LARGE_MESSAGES)
                    if envelope.key:
                        headers[KEY_HEADER] = envelope.key
                    if envelope.id:
                        headers["Nats-Msg-Id"] = envelope.id
                    receipts.append(
                        await self.jetstream.publish_async(envelope.subject, body, headers=headers)
                    )
                async with asyncio.timeout(_PUBLISH_SECONDS):
                    for receipt in receipts:
                        await receipt
        finally:
            for receipt in receipts:
                receipt.cancel()

    async def pack(self, body: bytes, bucket: str) -> tuple[bytes, dict[str, str]]:
        """The body and headers to send; a body too large for the bus travels by reference."""
        if len(body) <= self.client.max_payload - _HEADER_ROOM:
            return body, {}
        name = new_id()
        await (await self.jetstream.object_store(bucket)).put(name, body)
        return b"", {LARGE_HEADER: name}

    async def unpack(self, message: Msg, bucket: str) -> bytes:
        if not (message.headers and (name := message.headers.get(LARGE_HEADER))):
            return message.data
        with bus_errors():
            try:
                return (await (await self.jetstream.object_store(bucket)).get(name)).data or b""
            except NotFoundError as error:
                raise GiveUp("the body of a large message is missing") from error

    async def broadcast(self, subject: str, value: Struct) -> None:
        """Tell whoever is listening now. Nothing is stored, and nothing is promised."""
        with suppress(nats.errors.Error):
            await self.client.publish(subject, json.encode(value))

    @asynccontextmanager
    async def listen(
        self, subject: str, callback: Callable[[Msg], Awaitable[None]]
    ) -> AsyncIterator[None]:
        with bus_errors():
            subscription = await self.client.subscribe(subject, cb=callback)
        try:
            yield
        finally:
            with suppress(nats.errors.Error):
                await subscription.unsubscribe()
