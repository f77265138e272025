"""The getUpdates loop. aiogram's own confirms an update before it has been handled."""

import asyncio
import json
from contextlib import suppress
from typing import Any

import msgspec
import structlog
from aiogram.methods import AnswerCallbackQuery, DeleteWebhook, GetUpdates
from aiogram.types import Update, User
from pydantic import ValidationError

from summons_adapter.inlet import Inlet
from summons_core.errors import SummonsError
from summons_core.messages import ForRouter, Inbound
from summons_telegram import updates
from summons_telegram.albums import QUIET_SECONDS, Albums
from summons_telegram.api import Api, WebhookSet

POLL_SECONDS = 25
GRACE_SECONDS = 10  # a poll that is this late has hung

log = structlog.get_logger()


class Poller:
    def __init__(self, inlet: Inlet, api: Api, me: User) -> None:
        self._inlet = inlet
        self._api = api
        self._me = me
        self._offset: int | None = None

    async def run(self) -> None:
        albums = await Albums.load(self._inlet)
        seconds = 0  # the first poll returns at once, to show that polling works
        while True:
            batch = await self._poll(seconds)
            self._inlet.listening()
            await self._take(batch, albums)
            # The next poll confirms this batch. An offset is used only once, since after a quiet
            # week ids start again at random, and a stale offset would discard the lower ones.
            self._offset = batch[-1]["update_id"] + 1 if batch else None
            seconds = QUIET_SECONDS if albums.waiting else POLL_SECONDS

    async def _poll(self, seconds: int) -> list[dict[str, Any]]:
        poll = GetUpdates(offset=self._offset, timeout=seconds, allowed_updates=updates.KINDS)
        try:
            return list(await self._api.call(poll, seconds=seconds + GRACE_SECONDS))
        except WebhookSet:
            await self._api.call(DeleteWebhook(drop_pending_updates=False))
            log.warning("telegram.webhook_removed", room=self._inlet.room)
            raise

    async def _take(self, batch: list[dict[str, Any]], albums: Albums) -> None:
        ready: list[ForRouter] = []
        presses: list[str] = []
        for raw in batch:
            try:
                update = Update.model_validate(raw)
                message = await updates.translate(self._inlet, self._me, update)
                msgspec.json.encode(message)  # fails on half a surrogate pair, as publishing would
            except Exception as error:  # noqa: BLE001 - left unconfirmed, it would block the rest
                await self._inlet.park(json.dumps(raw).encode(), _fault(error))
                continue
            if isinstance(message, Inbound):
                ready += albums.take(
                    message, update.message.media_group_id if update.message else None
                )
            elif message:
                ready.append(message)
            if update.callback_query:
                presses.append(update.callback_query.id)
        if ready := ready + albums.gone_quiet():
            await self._inlet.publish(*ready)
        await albums.save()
        if presses:
            await asyncio.gather(*map(self._stop_spinner, presses))

    async def _stop_spinner(self, press: str) -> None:
        with suppress(SummonsError):  # it stops by itself in the end
            await self._api.call(AnswerCallbackQuery(callback_query_id=press), seconds=2)


def _fault(error: Exception) -> str:
    """Without the update's content, since this is logged."""
    if not isinstance(error, ValidationError):
        return f"the update cannot be read: {type(error).__name__}"
    first = error.errors()[0]
    return f"the update cannot be read: {'.'.join(map(str, first['loc']))}: {first['msg']}"
