"""One message under decision: what is known about it, and what has been resolved so far."""

from typing import NamedTuple, TypeVar

from msgspec import structs

from summons_bus.asking import ask
from summons_core.asks import Ask, AskAudience
from summons_core.chat import Audience
from summons_core.ids import new_id
from summons_core.messages import Inbound, Message, Post, PostKind
from summons_service.runtime import Runtime
from summons_service.settings import Settings
from summons_store.conversations import Situation
from summons_store.messages import Fate
from summons_store.store import Write

T = TypeVar("T")


class Decision(NamedTuple):
    fate: Fate
    rule: str = ""
    run: str | None = None


class Refused(Exception):
    """Ends the ladder. With no sentence, the sender gets nothing at all."""

    def __init__(self, rule: str, sentence: str = "") -> None:
        self.rule = rule
        self.sentence = sentence


class Case:
    def __init__(
        self, runtime: Runtime, settings: Settings, message: Inbound, situation: Situation
    ) -> None:
        self.runtime = runtime
        self.settings = settings
        self.message = message
        self.situation = situation
        self.now = runtime.clock.now()
        self.conversation = situation.conversation or new_id()
        # Only an admitted message becomes part of a conversation, and has its text kept.
        self.admitted = False
        self.pinned_topic = situation.followed_topic  # what the conversation follows from now on
        self.topic = ""  # of the session and the run: the pinned one, else the route's
        # An agent's message carries these over from the run that sent it.
        self.asker = message.sender.id
        self.principals = {message.sender.id}  # a deny on any of them holds
        self.depth = 0
        self.writes: list[Write] = []
        self.outgoing: list[Message] = []
        self._audience = message.audience

    async def ask(self, question: Ask[T]) -> T:
        return await ask(self.runtime.bus, question)

    async def audience(self) -> Audience:
        if self._audience is None:
            self._audience = await self.ask(AskAudience(address=self.message.address))
        return self._audience

    def assume_audience(self, audience: Audience) -> None:
        self._audience = audience

    def reword(self, text: str) -> None:
        """What the agent is given, once a command or a prefix has been taken off."""
        self.message = structs.replace(self.message, text=text)

    def say(self, text: str, *, kind: PostKind = "notice", agent: str = "", run: str = "") -> None:
        self.outgoing.append(
            Post(
                id=new_id(),
                address=self.message.address,
                conversation=self.conversation if self.admitted else "",
                kind=kind,
                text=text,
                agent=agent,
                run=run,
                reply_to=self.message.answerable_id,
            )
        )

    def refuse(self, refusal: Refused) -> Decision:
        # A reaction asks for nothing, so it is owed no explanation.
        if refusal.sentence and self.message.verb != "reaction":
            self.say(refusal.sentence)
        return Decision("refused", refusal.rule)
