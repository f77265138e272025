"""The web chat as a platform: to post is to write the transcript, then tell whoever watches."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress

from msgspec import structs

from summons_adapter.inlet import Inlet
from summons_adapter.platform import Part, Platform, Sent
from summons_core.chat import Address, Audience, Sender, handle
from summons_core.errors import Conflict, GiveUp
from summons_core.messages import Post, live_subject
from summons_core.tasks import forever
from summons_store import webchat

_BROADCAST_CHARACTERS = 100_000  # under NATS's 1 MB even if JSON takes six bytes for each


class WebChat(Platform):
    def __init__(self, inlet: Inlet) -> None:
        self._inlet = inlet
        self._runtime = inlet.runtime

    def connect(self) -> AbstractAsyncContextManager[object]:
        return nullcontext()

    async def receive(self) -> None:
        """Messages come in through the routes, on any replica."""
        self._inlet.listening()
        await forever()

    def split(self, markdown: str, signature: str) -> Sequence[str]:
        return [markdown]

    async def send(self, part: Part) -> Sent:
        """The text's part brings the files with it, so that a post appears whole."""
        post = part.post
        if part.file is None:
            writes = webchat.add(
                *(post.address, post.id, post.kind, post.text, self._runtime.clock.now()),
                agent=handle(post.agent),
                buttons=post.buttons,
                files=post.files,
            )
            with suppress(Conflict):  # an earlier attempt came this far
                await self._runtime.commit(None, *writes)
            await self._announce(post)
        return Sent(post.id)

    async def edit(self, message: str, part: Part) -> None:
        post = part.post
        edit = webchat.edit(post.address, message, post.text, post.buttons)
        await self._runtime.commit(self._inlet.lease, edit)
        await self._announce(post)

    async def audience(self, address: Address) -> Audience:
        """Only a link's config can make it private, and the router reads that itself."""
        return "public"

    async def image(self, reference: str) -> bytes:
        if data := await webchat.image(self._runtime.store, reference):
            return data
        raise GiveUp("the image is not stored")

    async def direct_address(self, person: Sender) -> Address:
        """A conversation has one reader already, so `send` keeps to the post's own address."""
        return self._inlet.address(person.id)

    async def _announce(self, post: Post) -> None:
        head = structs.replace(post, text=post.text[:_BROADCAST_CHARACTERS], files=())
        await self._runtime.bus.broadcast(live_subject(post.address), head)
