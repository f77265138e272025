"""A reaction addresses the bot only when it is on one of an agent's answers."""

from dataclasses import dataclass
from datetime import datetime

from summons_adapter.inlet import Inlet
from summons_core.chat import Address, Audience, Quote, Sender, handle
from summons_core.messages import Inbound, Post


@dataclass(frozen=True, slots=True)
class Answer:
    """One platform message of an answer. Find it first: most reactions need no further look-up."""

    address: Address
    message: str
    post: Post

    @classmethod
    async def find(cls, inlet: Inlet, chat: str, message: str) -> "Answer | None":
        own = await inlet.own_message(chat, message)
        if own is None or own.post.kind != "answer":
            return None
        return cls(inlet.address(own.chat, own.thread), message, own.post)

    def reaction(
        self,
        emoji: str,
        sender: Sender,
        at: datetime,
        *,
        channel: str,
        direct: bool,
        audience: Audience | None = None,
    ) -> Inbound:
        """Taking a reaction back and adding it again makes a duplicate, not a second request."""
        return Inbound(
            address=self.address,
            id=f"{self.message}:{sender.user}:{emoji}",
            channel=channel,
            sender=sender,
            verb="reaction",
            text=emoji,
            sent_at=at,
            direct=direct,
            audience=audience,
            replies_to=Quote(self.message, handle(self.post.agent), self.post.text, at),
        )
