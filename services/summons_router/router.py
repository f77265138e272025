"""Turns each message into one commit: its fate, the change of state, and what to send."""

from collections.abc import Awaitable, Callable

import structlog

from summons_core import limits
from summons_core.messages import Errand, Inbound, Moved, Transit
from summons_core.rate import RateLimit
from summons_router import errands, ladder
from summons_router.case import Case, Decision, Refused
from summons_router.moves import follow, follow_in_order
from summons_router.strangers import Doorstep, without_invites
from summons_service.runtime import Runtime
from summons_store import conversations, messages
from summons_store.leases import Lease

log = structlog.get_logger()


class Router:
    def __init__(self, runtime: Runtime, lease: Lease) -> None:
        self._runtime = runtime
        self._lease = lease
        self._chatid_limit = RateLimit(limits.CHATID_REPLIES_PER_MINUTE, 60)
        self._doorstep = Doorstep()

    async def handle(self, message: Inbound | Moved | Transit | Errand) -> None:
        """On a Conflict the consumer calls again, and the message is decided afresh."""
        if isinstance(message, Moved):
            return await follow(self._runtime, self._lease, message)
        if isinstance(message, Transit):
            return await follow_in_order(self._runtime, self._lease, message)
        if isinstance(message, Errand):
            return await self._decide(message.message, lambda case: errands.decide(case, message))
        return await self._decide(message, self._climb)

    async def _climb(self, case: Case) -> Decision:
        try:
            return self._doorstep.take_code(case) or await ladder.climb(case, self._chatid_limit)
        except Refused as refusal:
            return await self._doorstep.try_gates(case, refusal) or case.refuse(refusal)

    async def _decide(self, message: Inbound, judge: Callable[[Case], Awaitable[Decision]]) -> None:
        situation = await conversations.situation(self._runtime.store, message.address, message)
        if situation.duplicate:
            return await self._count_duplicate(message)
        settings = await self._runtime.settings_at(situation.config_version)
        case = Case(self._runtime, settings, message, situation)
        try:
            decision = await judge(case)
        except Refused as refusal:
            decision = case.refuse(refusal)
        return await self._commit(case, decision)

    async def _commit(self, case: Case, decision: Decision) -> None:
        message = case.message
        writes = case.writes
        if case.admitted and case.situation.conversation is None:
            writes.append(conversations.add(case.conversation, message.address, case.pinned_topic))
        elif case.admitted and case.pinned_topic != case.situation.followed_topic:
            writes.append(conversations.follow_topic(case.conversation, case.pinned_topic))
        record = messages.record(
            without_invites(message),
            decision.fate,
            decision.rule,
            case.now,
            conversation=case.conversation if case.admitted else None,
            run=decision.run,
        )
        facts = _facts(message) | {"rule": decision.rule or None, "run": decision.run}
        event = self._runtime.event(f"message.{decision.fate}", **facts)
        await self._runtime.commit(self._lease, *writes, record, send=[*case.outgoing, event])
        (log.info if decision.fate == "refused" else log.debug)(event.kind, **facts)

    async def _count_duplicate(self, message: Inbound) -> None:
        event = self._runtime.event("message.duplicate", **_facts(message))
        await self._runtime.commit(self._lease, messages.count_duplicate(message), send=[event])


def _facts(message: Inbound) -> dict[str, str | None]:
    return {"chat": message.address.chat, "message": message.id, "sender": message.sender.id}
