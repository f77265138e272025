"""Turns each delivery into one commit: its line in the log, the change of state, what to send."""

from collections.abc import Sequence

import structlog

from summons_core.messages import Message
from summons_core.responses import Delivery, Rejected
from summons_router.responses.arrival import HOUR, Arrival, Unpostable, Verdict
from summons_router.responses.lists import Lists
from summons_router.responses.triage import triage
from summons_service.runtime import Runtime
from summons_store import alerts, deliveries
from summons_store.deliveries import Entry
from summons_store.leases import Lease
from summons_store.store import Write

log = structlog.get_logger()


class Responder:
    """A response's deliveries come one at a time, but race with mentions in its threads."""

    def __init__(self, runtime: Runtime, lease: Lease) -> None:
        self._runtime = runtime
        self._lease = lease
        self.lists = Lists(runtime, lease)

    async def handle(self, message: Delivery | Rejected) -> None:
        """On a Conflict the consumer calls again, and the delivery is decided afresh."""
        if isinstance(message, Rejected):
            return await self._log(_rejection(message))
        runtime, now = self._runtime, self._runtime.clock.now()
        standing = await alerts.standing(runtime.store, message, now - HOUR)
        if standing.duplicate:
            return await self._count_duplicate(message)
        settings = await runtime.settings_at(standing.config_version)
        if (response := settings.config.responses.get(message.response)) is None:
            return await self._log(_entry(message, Verdict("refused", "unconfigured")))
        arrival = Arrival(runtime, settings, response, message, standing, now)
        try:
            verdict = await triage(arrival)
        except Unpostable as refusal:
            verdict = Verdict("refused", refusal.rule)
            facts = {"rule": refusal.rule, "cause": refusal.cause}
            log.warning("delivery.refused", response=message.response, **facts)
        return await self._commit(arrival, verdict)

    async def _commit(self, arrival: Arrival, verdict: Verdict) -> None:
        delivery = arrival.delivery
        entry = _entry(delivery, verdict)
        if verdict.fate == "listed":
            entry.owed_to = verdict.conversation
            if arrival.response.post_alert and entry.status == "firing":
                entry.card = delivery.card
        elif verdict.conversation:
            await self.lists.catch_up(delivery.response, verdict.conversation)
        try:
            await self._log(entry, arrival.writes, arrival.outgoing)
        finally:  # a commit that failed to answer may still have happened
            if entry.owed_to:
                self.lists.owe(delivery.response, entry.owed_to)

    async def _log(
        self, entry: Entry, writes: Sequence[Write] = (), outgoing: Sequence[Message] = ()
    ) -> None:
        event = self._runtime.event(
            f"delivery.{entry.fate}",
            response=entry.response,
            delivery=entry.id,
            status=entry.status or None,
            rule=entry.rule or None,
            run=entry.run,
            count=entry.requests,
        )
        record = deliveries.record(entry)
        await self._runtime.commit(self._lease, *writes, record, send=[*outgoing, event])

    async def _count_duplicate(self, delivery: Delivery) -> None:
        name, id = delivery.response, delivery.id
        event = self._runtime.event("delivery.duplicate", response=name, delivery=id)
        await self._runtime.commit(self._lease, deliveries.count_duplicate(name, id), send=[event])


def _entry(delivery: Delivery, verdict: Verdict) -> Entry:
    reading = delivery.reading
    return Entry(
        response=delivery.response,
        id=delivery.id,
        received_at=delivery.received_at,
        status=reading.status,
        title=reading.title,
        key=reading.key,
        event=reading.event,
        fate=verdict.fate,
        rule=verdict.rule,
        run=verdict.run,
    )


def _rejection(rejected: Rejected) -> Entry:
    return Entry(
        response=rejected.response,
        id=rejected.id,
        received_at=rejected.received_at,
        fate="rejected",
        rule=f"{rejected.http_status} {rejected.reason}",
        requests=rejected.count,
    )
