"""The gateway: logins, heartbeats, sessions that can be resumed, and compressed frames."""

import asyncio
import json
import zlib
from contextlib import suppress

from aiohttp import web

from tests.standins.discord.world import APPLICATION, BOT, new_id

_MESSAGE_CONTENT = 1 << 15
_NEEDED = sum(1 << bit for bit in (0, 9, 10, 12, 13, 15))  # guilds, messages, reactions, content


class Connection:
    def __init__(self, socket, transport):
        self.socket, self.transport = socket, transport
        self.frames = asyncio.Queue()
        self.unsent = 0
        self.frozen = False  # the connection stays open, and nothing comes out of it
        self.session = None

    def send(self, frame):
        self.unsent += 1
        self.frames.put_nowait(frame)

    async def write(self):
        stream = zlib.compressobj()
        with suppress(ConnectionError):
            while frame := await self.frames.get():
                if not self.frozen:
                    data = stream.compress(frame.encode()) + stream.flush(zlib.Z_SYNC_FLUSH)
                    await self.socket.send_bytes(data)
                    self.unsent -= 1


class Session:
    def __init__(self, connection):
        self.connection = connection
        self.frames = []

    def dispatch(self, event, payload):
        frame = json.dumps({"op": 0, "t": event, "s": len(self.frames) + 1, "d": payload})
        self.frames.append(frame)
        self.connection.send(frame)


class Gateway:
    def __init__(self, discord):
        self._discord = discord
        self.connections = []
        self.sessions = {}
        self.logins = self.resumes = 0
        self.logins_left = 1000
        self.reachable = True
        self.content_intent = True
        self.heartbeat_milliseconds = 41_250

    @property
    def caught_up(self):
        live = [each for each in self.connections if each.session and not each.frozen]
        return bool(live) and not any(each.unsent for each in live)

    def dispatch(self, event, payload):
        for session in self.sessions.values():
            session.dispatch(event, payload)

    def drop(self):
        for connection in self.connections:
            connection.transport.abort()

    def cut(self):
        self.reachable = False
        self.sessions.clear()
        self.drop()

    async def serve(self, request):
        if not self.reachable:
            raise web.HTTPBadGateway
        if dict(request.query) != {"v": "10", "encoding": "json", "compress": "zlib-stream"}:
            self._discord.violations.append(f"the gateway was asked for {request.query_string}")
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.connections.append(connection := Connection(socket, request.transport))
        writing = asyncio.create_task(connection.write())
        _send(connection, 10, {"heartbeat_interval": self.heartbeat_milliseconds})
        try:
            async for frame in socket:
                await self._answer(connection, **frame.json())
        finally:
            writing.cancel()
            self.connections.remove(connection)
        return socket

    async def _answer(self, connection, op, d):
        if op == 1:
            _send(connection, 11)
        elif d["token"] != self._discord.token:
            await connection.socket.close(code=4004)
        elif op == 2:
            await self._log_in(connection, d["intents"])
        elif op == 6 and (session := self.sessions.get(d["session_id"])):
            self.resumes += 1
            connection.session, session.connection = session, connection
            for frame in session.frames[d["seq"] :]:
                connection.send(frame)
            session.dispatch("RESUMED", {})
        else:
            _send(connection, 9, False)

    async def _log_in(self, connection, intents):
        self.logins += 1
        self.logins_left -= 1
        if intents & _NEEDED != _NEEDED:
            self._discord.violations.append(f"intents {intents} would not bring all events")
        if intents & _MESSAGE_CONTENT and not self.content_intent:
            await connection.socket.close(code=4014)
            return
        id = new_id()
        session = connection.session = self.sessions[id] = Session(connection)
        guilds = [guild for guild in self._discord.guilds.values() if BOT["id"] in guild.members]
        ready = {"v": 10, "user": BOT, "session_id": id}
        ready["application"] = {"id": APPLICATION, "flags": 0}
        ready["guilds"] = [{"id": guild.id, "unavailable": True} for guild in guilds]
        # Stands for Discord's own address, which a room behind a proxy must not dial.
        ready["resume_gateway_url"] = f"{self._discord.gateway_url}-of-discord"
        session.dispatch("READY", ready)
        for guild in guilds:
            session.dispatch("GUILD_CREATE", guild.json() | {"unavailable": False})


def _send(connection, op, data=None):
    connection.send(json.dumps({"op": op, "d": data, "s": None, "t": None}))
