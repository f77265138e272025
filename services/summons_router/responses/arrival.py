"""One delivery under decision, and what has been resolved so far."""

from datetime import datetime, timedelta
from typing import NamedTuple

from summons_core.chat import Address
from summons_core.ids import new_id
from summons_core.messages import Message, Post, PostKind
from summons_core.resources import Response
from summons_core.responses import Delivery
from summons_service.runtime import Runtime
from summons_service.settings import Settings
from summons_store.alerts import Alert, Standing, Thread, ThreadKind
from summons_store.deliveries import Fate
from summons_store.store import Write

HOUR = timedelta(hours=1)


class Verdict(NamedTuple):
    fate: Fate
    rule: str = ""
    conversation: str | None = None
    run: str | None = None


class Unpostable(Exception):
    """The delivery has nowhere that it may go."""

    def __init__(self, rule: str, cause: str = "") -> None:
        self.rule = rule
        self.cause = cause


class Arrival:
    def __init__(
        self,
        runtime: Runtime,
        settings: Settings,
        response: Response,
        delivery: Delivery,
        standing: Standing,
        now: datetime,
    ) -> None:
        self.runtime = runtime
        self.settings = settings
        self.response = response
        self.delivery = delivery
        self.standing = standing
        self.now = now
        self.alert = standing.alert or Alert()
        self.writes: list[Write] = []
        self.outgoing: list[Message] = []
        # No adapter would answer for a room that is no longer configured.
        rooms = {"", *settings.config.rooms}
        self._threads = [thread for thread in standing.threads if thread.address.room in rooms]

    @property
    def is_plain(self) -> bool:
        return self.response.conversation == "none"

    @property
    def is_shared(self) -> bool:
        mode = self.response.conversation
        return mode == "shared" or (self.response.one_thread and not self.is_plain)

    @property
    def takes_every_request(self) -> bool:
        return self.response.conversation in ("per-request", "none")

    @property
    def home(self) -> Thread | None:
        """Where this alert was last posted."""
        return next((t for t in self._threads if t.conversation == self.alert.conversation), None)

    def newest(self, kind: ThreadKind) -> Thread | None:
        return next((thread for thread in self._threads if thread.kind == kind), None)

    def drop(self, thread: Thread) -> None:
        self._threads.remove(thread)

    def say(
        self,
        address: Address,
        conversation: str,
        text: str,
        *,
        id: str = "",
        kind: PostKind = "notice",
        run: str = "",
        opens: str = "",
    ) -> None:
        self.outgoing.append(
            Post(
                id=id or new_id(),
                address=address,
                conversation=conversation,
                kind=kind,
                text=text,
                agent=self.response.agent,
                run=run,
                audience="private",
                opens=opens,
            )
        )
