"""The event loop. The SDK's own keeps its queue in memory, and loses the gap when that expires."""

from typing import Any, get_args

import msgspec

from summons_core.errors import TryAgain
from summons_core.tasks import together
from summons_zulip import wire
from summons_zulip.api import Refused
from summons_zulip.batch import Batch
from summons_zulip.link import Link
from summons_zulip.locating import relocate
from summons_zulip.progress import Progress

ORGANISATION = ("realm", "realm_user", "subscription")

_KINDS = [event.__struct_config__.tag for event in get_args(wire.Event)]
_PAGE = 1000


class Receiver:
    def __init__(self, link: Link, progress: Progress) -> None:
        self._link = link
        self._progress = progress
        self._position = progress.position

    async def run(self) -> None:
        if not self._position.queue:
            await self._catch_up()
        wait = False  # the first poll returns at once, to show that the queue is alive
        while True:
            if events := await self._poll(wait):
                await self._take(events)
            self._link.inlet.listening()
            wait = True

    async def _poll(self, wait: bool) -> list[dict[str, Any]]:
        link, position = self._link, self._position
        events: list[dict[str, Any]] = []

        async def poll() -> None:
            events.extend(await link.api.events(position.queue, position.event, wait=wait))

        async def give_up() -> None:
            await link.inlet.clock.sleep(link.organisation.event_queue_longpoll_timeout_seconds)
            raise TryAgain("Zulip has gone silent, without even a heartbeat")

        try:
            await together(poll(), give_up())
        except Refused as error:  # it expired, or has moved past a position from a backup
            position.queue = ""
            raise TryAgain(f"the event queue is gone. {error}") from None
        return events

    async def _take(self, events: list[dict[str, Any]]) -> None:
        batch, newest = Batch(self._link), self._position.message or 0
        for raw in events:
            if raw["type"] in _KINDS and (event := await self._read(raw, wire.Event)):
                await batch.add(event)
                if isinstance(event, wire.MessageEvent):
                    newest = max(newest, event.message.id)
        await batch.publish()
        # The next poll acknowledges these events, after which Zulip refuses an older position.
        self._position.message, self._position.event = newest, events[-1]["id"]
        await self._progress.save()

    async def _catch_up(self) -> None:
        """The queue comes first, so that it overlaps with what is fetched and leaves no gap."""
        link, position = self._link, self._position
        if position.message is None:
            position.message = max((m.id for m in await link.api.messages({}, 1)), default=0)
            await self._progress.save()
        organisation = await link.api.call(
            wire.Organisation,
            "POST",
            "register",
            event_types=_KINDS,
            fetch_event_types=ORGANISATION,
            apply_markdown=False,
            client_capabilities={"notification_settings_null": True, "bulk_message_deletion": True},
        )
        link.roster.reset(organisation)
        await relocate(link)
        while not await self._take_page():
            pass
        position.queue, position.event = organisation.queue_id, organisation.last_event_id
        await self._progress.save()

    async def _take_page(self) -> bool:
        """True if it was the last."""
        page = await self._link.api.call(
            wire.Page,
            "GET",
            "messages",
            anchor=self._position.message,
            include_anchor=False,
            num_before=0,
            num_after=_PAGE,
            apply_markdown=False,
        )
        batch = Batch(self._link)
        for raw in page.messages:
            if message := await self._read(raw, wire.Message):
                batch.add_message(message)
        await batch.publish()
        if page.messages:
            self._position.message = page.messages[-1]["id"]
            await self._progress.save()
        return page.found_newest

    async def _read(self, raw: dict[str, Any], shape: Any) -> Any:
        try:
            return msgspec.convert(raw, shape)
        except msgspec.ValidationError as error:
            await self._link.inlet.park(msgspec.json.encode(raw), f"it cannot be read: {error}")
            return None
