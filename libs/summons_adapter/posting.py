"""Posts at least once, and once wherever the platform can say what it already has."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import structlog
from msgspec import structs

from summons_adapter.inlet import Inlet
from summons_adapter.lookups import Lookups
from summons_adapter.pacing import Pacer
from summons_adapter.platform import Part, Platform, Sent, WrongToken
from summons_core.chat import Address, handle
from summons_core.errors import Conflict, FixSetup, GiveUp, RateLimited, SummonsError
from summons_core.ids import digest
from summons_core.messages import UNOPENED, Moved, Post, Seen
from summons_store import conversations, posts
from summons_store.store import Write

_UNDELIVERED = "I could not send you a direct message. Write to me there first, then ask again."

log = structlog.get_logger()


class Poster:
    def __init__(self, inlet: Inlet, platform: Platform, pacer: Pacer, lookups: Lookups) -> None:
        self._inlet = inlet
        self._runtime = inlet.runtime
        self._platform = platform
        self._pacer = pacer
        self._lookups = lookups

    async def handle(self, message: Post | Seen) -> None:
        if isinstance(message, Seen):
            return await self._show_seen(message)
        post = structs.replace(message, text=self._runtime.settings.redact(message.text))
        now = self._runtime.clock.now()
        intent = await posts.begin(self._runtime.store, self._inlet.lease, post, now)
        if intent is None:
            raise Conflict("the room's lease has moved")
        if not intent.done:
            send = self._post_privately if post.only_for else self._post
            await (self._edit(post) if post.edits else send(post, intent))
        return None

    async def _show_seen(self, seen: Seen) -> None:
        try:
            await self._platform.seen(seen.address, seen.message)
        except SummonsError as error:  # a courtesy must not hold up the answer behind it
            log.warning("reaction.failed", room=self._inlet.room, error=str(error))

    async def _post_privately(self, post: Post, intent: posts.Intent) -> None:
        """Tells of a failure: people block bots, and on Telegram none can write first."""
        ending = self._runtime.sealer.open(post.id, post.sealed).decode() if post.sealed else ""
        try:
            await self._post(structs.replace(post, text=post.text + ending), intent)
        except WrongToken:
            raise
        except (GiveUp, FixSetup):
            notice = Post(
                id=digest(post.id, "undelivered"),
                address=post.address,
                conversation=post.conversation,
                kind="notice",
                text=_UNDELIVERED,
                reply_to=post.reply_to,
            )
            await self._runtime.commit(self._inlet.lease, send=[notice])
            raise

    async def _post(self, post: Post, intent: posts.Intent) -> None:
        address = await self._destination(post, opened=intent.parts_sent > 0)
        parts = self._parts(post, address)
        for number in range(intent.parts_sent, len(parts)):
            part = replace(parts[number], address=address)
            sent: Sent | None = None
            if intent.attempts > 1 and number == intent.parts_sent:
                sent = await self._platform.find(part, intent.begun_at)
            sent = sent or await self._pacer.call(address.chat, partial(self._send, part))
            writes = [posts.done(post.id)] if number == len(parts) - 1 else []
            if sent.chat:
                address = structs.replace(address, chat=sent.chat)
            if part.opens:
                address = structs.replace(address, thread=sent.thread)
                writes.append(conversations.move(post.address, address))
            await self._record(posts.sent(post.id, number, address, sent.id), *writes)

    async def _send(self, part: Part) -> Sent:
        await self._check_audience(part.post, part.address)  # a rate limit may have held it long
        if not part.opens:
            return await self._platform.send(part)
        # While a new thread may exist unrecorded, the router lets unknown threads wait.
        await self._record(posts.may_have_opened(part.post.id, self._runtime.clock.now()))
        try:
            return await self._platform.send(part)
        except (RateLimited, GiveUp, FixSetup):
            await self._record(posts.has_not_opened(part.post.id))
            raise

    async def _edit(self, post: Post) -> None:
        if original := await posts.first_part(self._runtime.store, post.edits):
            address = self._inlet.address(original.chat, original.thread)
            part = replace(self._parts(post, address)[0], buttons=post.buttons)
            await self._pacer.call(address.chat, partial(self._replace, original.message, part))
        await self._record(posts.done(post.id))

    async def _replace(self, message: str, part: Part) -> None:
        await self._check_audience(part.post, part.address)
        await self._platform.edit(message, part)

    async def _check_audience(self, post: Post, address: Address) -> None:
        """A chat can become public mid-turn with no event, so the platform is asked."""
        if post.audience == "public" or post.only_for or not address.room:
            return
        known = self._inlet.audiences.get(address.chat)
        if known != "private" and await self._lookups.audience(address) == "public":
            await self._inlet.publish(Moved(former=address, address=address, audience="public"))
            raise GiveUp("it is private, and its conversation has become public")

    async def _record(self, *writes: Write) -> None:
        # Failing here would send the part again, so wait for Postgres instead. The write is not
        # fenced: that the platform has the part is true whoever holds the lease by now.
        await self._runtime.clock.insist(partial(self._runtime.commit, None, *writes))

    async def _destination(self, post: Post, *, opened: bool) -> Address:
        if post.only_for:
            return await self._platform.direct_address(post.only_for)
        if not post.address.thread.startswith(UNOPENED):
            return post.address
        if post.opens and not opened:
            return structs.replace(post.address, thread="")
        opener = post.address.thread.removeprefix(UNOPENED)
        if part := await posts.first_part(self._runtime.store, opener):
            return structs.replace(post.address, thread=part.thread)
        raise GiveUp("its thread could not be opened")

    def _parts(self, post: Post, address: Address) -> Sequence[Part]:
        texts = self._platform.split(post.text, handle(post.agent))
        blank = Part("", post, address)
        parts = [replace(blank, text=text) for text in texts]
        if parts and post.buttons:
            parts[-1] = replace(parts[-1], buttons=post.buttons)
        parts += [replace(blank, file=file) for file in post.files]
        if not parts:
            raise GiveUp("the post is empty")
        reply_to = "" if post.only_for else post.reply_to
        parts[0] = replace(parts[0], reply_to=reply_to, opens=post.opens)
        return [replace(part, key=digest(post.id, str(n))[:24]) for n, part in enumerate(parts)]
