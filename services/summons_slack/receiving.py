"""Publishes a connection's events, after whatever was said while there was no connection.

Slack's timestamps are one clock for the whole workspace, so a room needs one cursor.
"""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import msgspec
import structlog

from summons_adapter.inlet import Inlet
from summons_adapter.lanes import Lanes
from summons_adapter.trailing import TrailingCursor
from summons_core.errors import GiveUp
from summons_core.messages import Inbound
from summons_core.tasks import together
from summons_slack.directory import Directory
from summons_slack.history import History
from summons_slack.reading import Reader
from summons_slack.sockets import Frame, Socket
from summons_slack.wire import MessageEvent, Press, Reaction, ts_of

Read = Callable[[], Awaitable[Inbound | None]]

_CURSOR = "published"
_CREDENTIALS = ("token", "response_url", "trigger_id")
_TRAIL_SECONDS = 360  # Slack's last retry of an event comes after about five minutes

log = structlog.get_logger()


class Receiver:
    def __init__(
        self, inlet: Inlet, socket: Socket, directory: Directory, history: History
    ) -> None:
        self._inlet = inlet
        self._socket = socket
        self._directory = directory
        self._history = history
        self._reader = Reader(inlet, directory)
        self._lanes = Lanes()
        self._gap_start = ""  # empty on a room's first start
        self._caught_up: set[str] = set()

    async def run(self) -> None:
        self._gap_start = (await self._inlet.cursors()).get(_CURSOR, "")
        self._cursor = TrailingCursor(self._lanes, self._gap_start)
        if not self._gap_start:
            await self._save(ts_of(self._inlet.clock.now()))
        await together(self._listen(), self._socket.watch(), self._lanes.run(), self._keep_cursor())

    async def _listen(self) -> None:
        async for frame in self._socket.frames():
            if frame.type == "hello":
                self._inlet.listening()
            elif frame.envelope_id:
                await self._accept(frame)

    async def _accept(self, frame: Frame) -> None:
        try:
            reading = self._reading(frame.payload)
        except msgspec.ValidationError as error:
            await self._park(frame, error)
            reading = None
        if reading:
            await self._lanes.add(reading[0], partial(self._publish, frame, *reading))
        else:
            await self._socket.acknowledge(frame)

    def _reading(self, payload: Any) -> tuple[str, Read] | None:
        """The channel of an event that matters, and how to read it."""
        match payload:
            case {"event": {"type": "app_mention", "edited": _}}:
                return None
            case {"event": {"type": "message" | "app_mention"} as event}:
                message = msgspec.convert(event, MessageEvent)
                self._directory.note_type(message.channel, message.channel_type)
                self._cursor.advance(message.ts)
                return message.channel, partial(self._reader.message, message.channel, message)
            case {"event": {"type": "reaction_added", "item": {"type": "message"}} as event}:
                reaction = msgspec.convert(event, Reaction)
                return reaction.item.channel, partial(self._reader.reaction, reaction)
            case {"type": "block_actions"}:
                press = msgspec.convert(payload, Press)
                return press.channel.id, partial(self._reader.press, press)
        return None

    async def _publish(self, frame: Frame, channel: str, read: Read) -> None:
        await self._catch_up(channel)
        try:
            if inbound := await self._inlet.clock.insist(read):
                await self._inlet.publish(inbound)
        except GiveUp as error:
            await self._park(frame, error)
        await self._socket.acknowledge(frame)

    async def _park(self, frame: Frame, error: Exception) -> None:
        kept = {key: value for key, value in frame.payload.items() if key not in _CREDENTIALS}
        await self._inlet.park(json.dumps(kept).encode(), str(error))

    async def _catch_up(self, channel: str) -> None:
        """Runs in the channel's lane, so a channel where someone is talking need not queue."""
        if not self._gap_start or channel in self._caught_up:
            return
        insist = self._inlet.clock.insist
        try:
            chat = await insist(partial(self._directory.address, channel))
            for message in await self._history.missed(chat, self._gap_start):
                if inbound := await insist(partial(self._reader.message, channel, message)):
                    await self._inlet.publish(inbound)
                self._cursor.advance(message.ts)
        except GiveUp as error:
            log.warning("slack.not_caught_up", room=self._inlet.room, chat=channel, why=str(error))
        self._caught_up.add(channel)

    async def _channels(self) -> list[str]:
        try:
            return await self._directory.joined_channels()
        except GiveUp as error:  # no reason to drop the socket, or to leave out those we know
            log.warning("slack.channels_not_listed", room=self._inlet.room, why=str(error))
            return await self._history.known_channels()

    async def _keep_cursor(self) -> None:
        if self._gap_start:
            for channel in await self._channels():
                await self._lanes.add(channel, partial(self._catch_up, channel))
                await self._lanes.finished()  # one at a time: runs need the same rate limit
        await self._cursor.run(partial(self._inlet.clock.sleep, _TRAIL_SECONDS), self._save)

    async def _save(self, ts: str) -> None:
        await self._inlet.save_cursors({_CURSOR: ts})
