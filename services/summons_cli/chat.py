"""`summons chat`: a conversation of the operator's own, over the bus."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator
from functools import partial

import msgspec
from nats.aio.msg import Msg

from summons_bus.bus import Envelope
from summons_cli import terminal
from summons_core.chat import Address, Sender, handle
from summons_core.errors import FixSetup
from summons_core.ids import new_id
from summons_core.messages import Draft, Inbound, Post, live_subject
from summons_core.resources import ADMIN
from summons_service.runtime import Runtime
from summons_store import posts

_LULL_SECONDS = 0.3

_live: msgspec.json.Decoder[Post | Draft] = msgspec.json.Decoder(Post | Draft)


async def chat(runtime: Runtime, agent: str | None, message: str | None) -> None:
    agents = runtime.settings.config.agents
    agent = agent or next(iter(agents), "main")
    if agent not in agents:
        raise FixSetup(f'There is no agent "{agent}"; there is {", ".join(agents) or "none"}.')
    conversation = _Conversation(runtime, Address("web", "", f"web:{agent}", new_id()))
    async with runtime.bus.listen(live_subject(conversation.address), conversation.on_live):
        if message is not None:
            return await conversation.ask(message)
        async for line in _lines():
            if line.strip():
                await conversation.ask(line.strip())
    return None


class _Conversation:
    def __init__(self, runtime: Runtime, address: Address) -> None:
        self.address = address
        self._runtime = runtime
        self._posted = asyncio.Event()
        self._position = 0
        self._draft = ""
        self._answered = False

    async def ask(self, text: str) -> None:
        """Return when the agent's turn is over. Posts are read from Postgres, so none is missed."""
        runtime, self._answered = self._runtime, False
        message = Inbound(
            address=self.address,
            id=new_id(),
            channel="",
            sender=Sender(ADMIN, "Operator"),
            verb="mention",
            text=text.encode(errors="replace").decode(),
            sent_at=runtime.clock.now(),
            direct=True,
        )
        await runtime.clock.insist(partial(runtime.bus.publish, [Envelope.of(message)]))
        while True:
            self._posted.clear()
            read = partial(posts.since, runtime.store, message, self._position)
            news = await runtime.clock.insist(read)
            for position, post in news.posts:
                self._position = position
                self._show(post)
            try:
                async with asyncio.timeout(_LULL_SECONDS):
                    await self._posted.wait()
            except TimeoutError:
                # The run rests a moment before its last posts have passed the adapter.
                if news.settled and self._answered:
                    return

    async def on_live(self, message: Msg) -> None:
        live = _live.decode(message.data)
        if isinstance(live, Post):
            self._posted.set()
        elif sys.stdout.isatty() and live.offset == len(self._draft):
            terminal.say(live.text if self._draft else f"{live.agent}: {live.text}", end="")
            self._draft += live.text
        elif self._draft:
            terminal.say("")
            self._draft = ""

    def _show(self, post: Post) -> None:
        if post.kind in ("opening", "status"):
            return
        self._answered = True
        draft, self._draft = self._draft.lstrip(), ""
        if draft and post.text.startswith(draft.rstrip()):
            terminal.say(post.text[len(draft) :])
        else:
            signature = f"{handle(post.agent)}: " if post.agent else ""
            terminal.say(f"\n{signature}{post.text}" if draft else signature + post.text)


async def _lines() -> AsyncIterator[str]:
    loop = asyncio.get_running_loop()
    while True:
        if sys.stdin.isatty():
            terminal.say("> ", end="")
        line: asyncio.Future[str] = loop.create_future()
        # A daemon thread, so that Ctrl-C does not wait for a line.
        threading.Thread(target=_read_line, args=(loop, line), daemon=True).start()
        if not await line:
            return
        yield line.result()


def _read_line(loop: asyncio.AbstractEventLoop, line: asyncio.Future[str]) -> None:
    loop.call_soon_threadsafe(line.set_result, sys.stdin.readline())
