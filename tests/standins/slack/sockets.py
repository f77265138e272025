"""Socket Mode. What happens while no socket is open is never delivered: Slack's worst case."""

import asyncio
import json
from itertools import count

from aiohttp import WSMsgType, web

from tests.standins.server import Record


class Sockets:
    def __init__(self):
        self.reachable = True
        self.opened = Record()  # of Connection
        self.acknowledged = Record()  # envelopes' ids
        self._envelopes = count(1)

    @property
    def live(self):
        """The newest open connection."""
        return next((c for c in reversed(self.opened) if not c.closed), None)

    @property
    def caught_up(self):
        return bool(self.live) and not self.live.unacknowledged

    def send(self, type, payload, *, retry=0):
        id = f"envelope-{next(self._envelopes)}"
        if connection := self.live:
            connection.unacknowledged.add(id)
            frame = {"envelope_id": id, "type": type, "payload": payload, "retry_attempt": retry}
            connection.send(frame | {"accepts_response_payload": False})
        return id

    def cut(self):
        self.reachable = False
        for connection in self.opened:
            connection.drop()

    async def serve(self, request):
        if not self.reachable:
            raise web.HTTPServiceUnavailable
        websocket = web.WebSocketResponse(autoping=False)
        await websocket.prepare(request)
        connection = Connection(request.transport)
        self.opened.append(connection)
        connection.send(
            {"type": "hello", "num_connections": sum(not c.closed for c in self.opened)}
        )
        writing = asyncio.create_task(connection.write_to(websocket))
        try:
            async for message in websocket:
                if message.type is WSMsgType.PING:
                    connection.pings += 1
                    if not connection.silent:
                        await websocket.pong(message.data)
                elif message.type is WSMsgType.TEXT:
                    id = json.loads(message.data)["envelope_id"]
                    connection.unacknowledged.remove(id)
                    self.acknowledged.append(id)
        finally:
            connection.closed = True
            writing.cancel()
        return websocket


class Connection:
    def __init__(self, transport):
        self.closed = False
        self.silent = False  # TCP stays open, but nothing is sent
        self.pings = 0
        self.unacknowledged = set()
        self._transport = transport
        self._frames = asyncio.Queue()

    def send(self, frame):
        if not self.silent:
            self._frames.put_nowait(frame if isinstance(frame, str) else json.dumps(frame))

    def drop(self):
        self.closed = True
        self._transport.abort()

    async def write_to(self, websocket):
        try:
            while True:
                await websocket.send_str(await self._frames.get())
        except ConnectionError:
            self.closed = True
