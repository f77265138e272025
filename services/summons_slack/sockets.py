"""One Socket Mode connection.

The SDK's own client reconnects without telling, hides its failures and loses the order of events,
whereas every gap has to be caught up on. So the SDK only fetches the socket's address.
"""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import msgspec
import structlog
from aiohttp import WSMsgType
from msgspec import Struct

from summons_adapter.inlet import Inlet
from summons_core.errors import FixSetup, TryAgain
from summons_slack.api import Api

_PING_SECONDS = 10
_UNANSWERED_PINGS = 3
_CLOSING = aiohttp.ClientWSTimeout(ws_close=0.5)  # a dead socket never confirms

log = structlog.get_logger()


class Frame(Struct):
    type: str
    envelope_id: str = ""
    payload: Any = None
    reason: str = ""
    num_connections: int = 1


class Socket:
    def __init__(self, inlet: Inlet, websocket: aiohttp.ClientWebSocketResponse) -> None:
        self._inlet = inlet
        self._websocket = websocket
        self._unanswered = 0

    @classmethod
    @asynccontextmanager
    async def open(cls, inlet: Inlet, api: Api) -> AsyncIterator["Socket"]:
        url = await api.socket_url()
        try:
            async with api.session.ws_connect(url, autoping=False, timeout=_CLOSING) as websocket:
                yield cls(inlet, websocket)
        except (aiohttp.ClientError, ConnectionError, TimeoutError) as error:
            # Its message would name the address, which holds a ticket.
            raise TryAgain(f"the socket to Slack failed ({type(error).__name__})") from None

    async def frames(self) -> AsyncIterator[Frame]:
        """Until the socket closes, or Slack asks for a new one as it does every few hours."""
        async for message in self._websocket:
            self._unanswered = 0
            if message.type is WSMsgType.PING:
                await self._websocket.pong(message.data)
            elif message.type is WSMsgType.TEXT and (frame := await self._parse(message.data)):
                if frame.reason == "link_disabled":
                    raise FixSetup("Socket Mode is off; turn it on in the Slack app's settings")
                if frame.type == "disconnect":
                    return
                if frame.num_connections > 1:
                    advice = "each event goes to only one of them; stop whatever else uses the app"
                    log.warning("slack.other_sockets", room=self._inlet.room, advice=advice)
                yield frame

    async def acknowledge(self, frame: Frame) -> None:
        await self._websocket.send_json({"envelope_id": frame.envelope_id})

    async def watch(self) -> None:
        """Raises once the other end has fallen silent, though TCP may not have noticed."""
        while True:
            await self._inlet.clock.sleep(_PING_SECONDS)
            if self._unanswered >= _UNANSWERED_PINGS:
                raise TryAgain("the socket to Slack has stopped answering")
            self._unanswered += 1
            await self._websocket.ping()

    async def _parse(self, text: str) -> Frame | None:
        try:
            # msgspec's own decoder would refuse a whole event over half an emoji.
            return msgspec.convert(json.loads(text), Frame) if text else None
        except (json.JSONDecodeError, msgspec.ValidationError) as error:
            await self._inlet.park(text.encode(), f"not a Socket Mode frame: {error}")
            return None
