"""One commit in the making, on behalf of one person."""

from datetime import datetime

from summons_core.ids import new_id
from summons_core.messages import Message, Post
from summons_core.onboarding import Caller
from summons_service.runtime import Runtime
from summons_store import audit
from summons_store.leases import Lease
from summons_store.store import Write


class Step:
    def __init__(self, runtime: Runtime, lease: Lease, caller: Caller, now: datetime) -> None:
        self.runtime = runtime
        self.store = runtime.store
        self.lease = lease
        self.caller = caller
        self.sender = caller.sender.id
        self.now = now
        self.today = now.date()  # in UTC, as the clock is
        self.writes: list[Write] = []
        self.outgoing: list[Message] = []

    def say(self, text: str) -> None:
        self.outgoing.append(notice(self.caller, text))

    def announce(self, kind: str, **data: str | int | bool) -> None:
        self.outgoing.append(self.runtime.event(kind, sender=self.sender, **data))

    def audit(self, action: str, subject: str, *, refused: str = "") -> None:
        chat = self.caller.address.chat
        record = audit.record(self.now, self.sender, action, subject, refused=refused, chat=chat)
        self.writes.append(record)

    async def commit(self) -> None:
        await self.runtime.commit(self.lease, *self.writes, send=self.outgoing)


def notice(caller: Caller, text: str) -> Post:
    return Post(
        id=new_id(),
        address=caller.address,
        conversation=caller.conversation,
        kind="notice",
        text=text,
        reply_to=caller.reply_to,
    )
