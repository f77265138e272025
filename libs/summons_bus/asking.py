"""Request-reply with an adapter. Its errors arrive as the same errors."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar, cast

import structlog
from msgspec import Raw, Struct, msgpack
from nats.aio.msg import Msg

from summons_bus.bus import Bus, bus_errors
from summons_bus.streams import LARGE_REPLIES
from summons_core.asks import AnyAsk, Ask
from summons_core.errors import FixSetup, GiveUp, SummonsError, TryAgain
from summons_core.messages import adapter_subject
from summons_core.tasks import cancel, forever

T = TypeVar("T")

log = structlog.get_logger()


class _Answer(Struct, tag=True):
    value: Raw


class _Failure(Struct, tag=True):
    kind: str
    reason: str
    after: float | None = None

    @classmethod
    def of(cls, error: SummonsError) -> "_Failure":
        if isinstance(error, TryAgain):
            return cls(TryAgain.__name__, str(error), error.after)
        return cls(type(error).__name__, str(error))

    def error(self) -> SummonsError:
        if self.kind == TryAgain.__name__:
            return TryAgain(self.reason, after=self.after)
        return FixSetup(self.reason) if self.kind == FixSetup.__name__ else GiveUp(self.reason)


_asks: msgpack.Decoder[AnyAsk] = msgpack.Decoder(AnyAsk)
_replies: msgpack.Decoder[_Answer | _Failure] = msgpack.Decoder(_Answer | _Failure)


async def ask(bus: Bus, question: Ask[T]) -> T:
    subject = adapter_subject("ask", question.address.platform, question.address.room)
    with bus_errors():
        message = await bus.client.request(subject, msgpack.encode(question), question.seconds)
    reply = _replies.decode(await bus.unpack(message, LARGE_REPLIES))
    if isinstance(reply, _Failure):
        raise reply.error()
    return cast(T, msgpack.decode(reply.value, type=question.answer_type))


async def answer(bus: Bus, subject: str, handle: Callable[[AnyAsk], Awaitable[object]]) -> None:
    """Answer questions concurrently, until cancelled."""
    tasks: set[asyncio.Task[None]] = set()

    async def respond(message: Msg) -> None:
        reply: _Answer | _Failure
        try:
            reply = _Answer(Raw(msgpack.encode(await handle(_asks.decode(message.data)))))
        except SummonsError as error:
            reply = _Failure.of(error)
        except Exception:
            log.exception("ask.failed", subject=subject)
            reply = _Failure.of(GiveUp("the adapter failed; see its log"))
        with suppress(TryAgain), bus_errors():  # the asker times out, and asks again
            body, headers = await bus.pack(msgpack.encode(reply), LARGE_REPLIES)
            await bus.client.publish(message.reply, body, headers=headers or None)

    async def on_question(message: Msg) -> None:
        task = asyncio.create_task(respond(message))
        tasks.add(task)
        task.add_done_callback(tasks.discard)

    try:
        async with bus.listen(subject, on_question):
            await forever()
    finally:
        await cancel(tasks)
