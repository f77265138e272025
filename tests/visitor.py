"""One visitor of a chat link, over plain HTTP.

async with Visitor(f"{summons.url}/chat/{token}/") as visitor:
    await visitor.say("Hello")
    assert (await visitor.entry("answer"))["text"] == "Noted."
"""

import asyncio
import base64
import json
import struct
import zlib
from contextlib import asynccontextmanager
from typing import NamedTuple

import aiohttp

from summons_core.chat import Address
from summons_core.ids import new_id
from summons_core.messages import Post
from summons_core.tasks import cancel
from tests.standins.server import Record


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Event(NamedTuple):
    name: str
    data: dict


class Visitor:
    def __init__(self, link):
        self.link = link  # ends in a slash; change it to reach another replica
        self._revision = 0

    async def __aenter__(self):
        jar = aiohttp.CookieJar(unsafe=True)  # or it keeps no cookie for an IP address
        self._http = aiohttp.ClientSession(cookie_jar=jar, read_bufsize=2**24)
        await self.request("GET")
        return self

    async def __aexit__(self, *_):
        await self._http.close()

    async def request(self, method, path="", **options):
        async with self._http.request(method, self.link + path, **options) as response:
            return Reply(response.status, response.headers, await response.read())

    async def post(self, images=(), **fields):
        encoded = [base64.b64encode(image).decode() for image in images]
        return await self.request("POST", json={"images": encoded, **fields})

    async def say(self, text, **fields):
        reply = await self.post(text=text, **fields)
        assert reply.status == 202, reply

    async def history(self):
        """Every entry, oldest first."""
        entries, query = [], ""
        while True:
            page = (await self.request("GET", f"history{query}")).json
            entries = page["items"] + entries
            if page["next"] is None:
                return entries
            query = f"?before={page['next']}"

    async def entry(self, kind):
        """Wait for the next entry of this kind, past the one that the last call gave."""
        async with self.events(params={"after": self._revision}) as events:
            found = (await events.first(lambda event: event.data.get("kind") == kind)).data
        self._revision = found["revision"]
        return found

    @asynccontextmanager
    async def events(self, **options):
        """A Record of the stream's events, once it has caught up. The last is named `end`."""
        events = Record()
        async with self._http.get(self.link + "events", **options) as response:
            assert response.status == 200, await response.text()
            reader = asyncio.create_task(_read(response, events))
            try:
                await events.first(lambda event: event.name == "ping")
                yield events
            finally:
                await cancel([reader])


async def _read(response, events):
    fields = {}
    try:
        async for line in response.content:
            name, _, value = line.decode().rstrip("\n").partition(": ")
            fields[name] = value
            if not name:
                events.append(Event(fields["event"], json.loads(fields["data"])))
    except aiohttp.ClientError:
        pass
    events.append(Event("end", {}))


def png(width=2, height=2):
    """A grey image that a browser can really show."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + b"\x80" * width) * height))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


async def post_to(summons, text, *, kind="answer", id=None, **fields):
    """Post into the instance's one conversation, as any service would. Returns the post's id."""
    await summons.fates(1)
    ((conversation, *address),) = await summons.sql(
        "SELECT id, platform, room, chat, thread FROM conversations"
    )
    post = Post(
        id=id or new_id(),
        address=Address(*address),
        conversation=conversation,
        kind=kind,
        text=text,
        agent="main",
        **fields,
    )
    await summons.runtime.commit(None, send=[post])
    return post.id
