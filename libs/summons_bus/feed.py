"""Every unacknowledged message on one subject, oldest first, across any break.

After a crash a durable consumer would hand out new messages at once and the interrupted ones only
after a time-out, out of order. So the consumer is made anew on each attachment: the work queue
still holds all that was not acknowledged, and delivers it from the start.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import structlog
from nats.aio.msg import Msg
from nats.js.api import AckPolicy, ConsumerConfig
from nats.js.errors import NotFoundError

from summons_bus.bus import Bus, bus_errors
from summons_bus.streams import stream_of
from summons_core.errors import TryAgain

_HEARTBEAT_SECONDS = 5
_NO_REDELIVERY_SECONDS = 365 * 24 * 3600
# Far above any one chat's backlog, which would otherwise hold up the chats behind it.
_MOST_UNACKNOWLEDGED = 100_000

log = structlog.get_logger()


async def feed(bus: Bus, subject: str, deliver: Callable[[Msg], None]) -> None:
    """Call `deliver` until cancelled. The caller must hold the subject's lease."""
    while True:
        try:
            await _Attachment(bus, subject, deliver).run()
        except TryAgain as error:
            log.debug("feed.detached", subject=subject, error=str(error))
            await asyncio.sleep(0.2)


class _Attachment:
    def __init__(self, bus: Bus, subject: str, deliver: Callable[[Msg], None]) -> None:
        self._bus = bus
        self._subject = subject
        self._deliver = deliver
        self._delivered = 0
        self._heard = False
        self._broken = asyncio.Event()

    async def run(self) -> None:
        """Return when a delivery may have been missed."""
        inbox = self._bus.client.new_inbox()
        self._bus.on_reconnect.add(self._broken.set)
        try:
            async with self._bus.listen(inbox, self._on_message):
                await self._replace_consumer(inbox)
                while not self._broken.is_set():
                    self._heard = False
                    with suppress(TimeoutError):
                        async with asyncio.timeout(3 * _HEARTBEAT_SECONDS):
                            await self._broken.wait()
                    if not self._heard:
                        return
        finally:
            self._bus.on_reconnect.discard(self._broken.set)

    async def _replace_consumer(self, inbox: str) -> None:
        if not self._bus.client.is_connected:
            raise TryAgain("NATS is not connected")
        stream, name = stream_of(self._subject), self._subject.replace(".", "_")
        config = ConsumerConfig(
            durable_name=name,
            filter_subject=self._subject,
            deliver_subject=inbox,
            ack_policy=AckPolicy.EXPLICIT,
            ack_wait=_NO_REDELIVERY_SECONDS,
            max_ack_pending=_MOST_UNACKNOWLEDGED,
            flow_control=True,
            idle_heartbeat=_HEARTBEAT_SECONDS,
            mem_storage=True,
        )
        with bus_errors():
            with suppress(NotFoundError):
                await self._bus.jetstream.delete_consumer(stream, name)
            try:
                await self._bus.jetstream.add_consumer(stream, config)
            except NotFoundError:
                await self._bus.ensure_streams()
                raise

    async def _on_message(self, message: Msg) -> None:
        self._heard = True
        headers = message.headers or {}
        if headers.get("Status") == "100":  # flow control or a heartbeat
            if resume := message.reply or headers.get("Nats-Consumer-Stalled"):
                await self._bus.client.publish(resume)
            if int(headers.get("Nats-Last-Consumer", 0)) > self._delivered:
                self._broken.set()
        elif message.reply and message.metadata.sequence.consumer == self._delivered + 1:
            self._delivered += 1
            self._deliver(message)
        else:
            self._broken.set()
