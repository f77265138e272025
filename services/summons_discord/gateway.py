"""One gateway session: a login, and every resume of it.

discord.py speaks the protocol and keeps the guild's channels and roles. Its own connection loop
is not used, because that dials one address for the whole process and logs in again at any rate.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from typing import Any

import aiohttp
import discord
from discord.gateway import DiscordWebSocket, ReconnectWebSocket
from yarl import URL

from summons_core.clock import Clock
from summons_core.errors import FixSetup, TryAgain
from summons_core.resources import DiscordRoom
from summons_core.text import duration
from summons_discord.api import WRONG_TOKEN, Api, Unserved
from summons_discord.payloads import Logins, parse

Handler = Callable[[str, Any], Awaitable[None]]

SILENCE_SECONDS = 60  # a live connection answers a heartbeat every 41 seconds or so
_STEADY = timedelta(minutes=1)
_LOGIN_GAP_SECONDS = 5
_FREE_LOGINS = 0.1  # this share of the day's logins is spent without waiting
_SPARE_LOGINS = 20  # left for other rooms with this token, which may be logging in right now
_DISCORD = DiscordWebSocket.DEFAULT_GATEWAY
_CACHED = ("READY", "GUILD_", "CHANNEL_", "THREAD_")

_INTENTS = discord.Intents(guilds=True, messages=True, reactions=True, message_content=True)
_FATAL = {
    4004: WRONG_TOKEN,
    4011: "the bot is in too many servers for one connection; give this room a bot of its own",
    4014: "the Message Content intent is off; in the Developer Portal, open the application's Bot "
    "page and switch on Message Content Intent, under Privileged Gateway Intents",
}


def new_client() -> discord.Client:
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    return discord.Client(intents=_INTENTS, max_messages=None, heartbeat_timeout=SILENCE_SECONDS)


def login_delay(logins: Logins) -> float:
    """Spreads what is left of the day's logins over what is left of the day.

    Discord resets a token that runs out of them. The count is Discord's own, so it holds across
    crashes, replicas, and rooms that share the token.
    """
    if logins.remaining > logins.total * (1 - _FREE_LOGINS):
        return 0
    return logins.reset_after / 1000 / max(logins.remaining - _SPARE_LOGINS, 1)


class Gateway:
    def __init__(self, client: discord.Client, api: Api, room: DiscordRoom, clock: Clock) -> None:
        self._client = client
        self._api = client.http = api
        self._url = URL(room.gateway_url)
        self._clock = clock
        self._heard = asyncio.Event()
        self._arrived: deque[tuple[str, Any]] = deque()
        self._divert_events()

    async def run(self, handle: Handler, deaf: Callable[[str], None]) -> None:
        """Call `handle` with each event's name and JSON, in order, until the session is lost."""
        await self._wait_for_login(deaf)
        session: dict[str, Any] = {"gateway": self._url}
        failures = 0
        while True:
            began = self._clock.now()
            socket = await self._listen(session, handle)
            # The address for resuming is Discord's own, even when a proxy passes it on.
            url = socket.gateway if self._url == _DISCORD else self._url
            session = {"gateway": url, "resume": True}
            session |= {"session": socket.session_id, "sequence": socket.sequence}
            deaf("the connection to Discord dropped; resuming")
            failures = 1 if self._clock.now() - began > _STEADY else failures + 1
            await self._clock.back_off(failures)

    async def next_frame(self) -> None:
        """Return once the connection has shown that it is alive."""
        self._heard.clear()
        await self._heard.wait()

    async def _wait_for_login(self, deaf: Callable[[str], None]) -> None:
        try:
            _, _, limit = await self._api.get_bot_gateway()
        except Unserved:
            return
        if delay := login_delay(logins := parse(limit, Logins)):
            wait = duration(timedelta(seconds=delay))
            deaf(f"only {logins.remaining} of today's Discord logins are left; waiting {wait}")
            await self._clock.sleep(delay)

    def _divert_events(self) -> None:
        """The SDK would run handlers as loose tasks, on objects that are slow to build."""
        state = self._client._connection

        def deliver(event: str, payload: Any) -> None:
            if event.startswith(_CACHED):
                getattr(state, f"parse_{event.lower()}")(payload)
            self._arrived.append((event, payload))

        state.parsers = {event: partial(deliver, event) for event in state.parsers}

    async def _listen(self, session: dict[str, Any], handle: Handler) -> DiscordWebSocket:
        """Return the socket once it has closed in a way that can be resumed."""
        socket = None
        try:
            socket = await DiscordWebSocket.from_client(self._client, initial=True, **session)
            while True:
                await socket.poll_event()
                while self._arrived:
                    await handle(*self._arrived.popleft())
                self._heard.set()
        except ReconnectWebSocket as request:
            if socket and socket.session_id and request.resume:
                return socket
            # Discord takes one login in five seconds, and refuses the others this way.
            refused = socket and not request.resume and "resume" not in session
            after = _LOGIN_GAP_SECONDS if refused else None
            raise TryAgain("Discord ended the session", after=after) from None
        except discord.ConnectionClosed as closed:
            if closed.code in _FATAL:
                raise FixSetup(_FATAL[closed.code]) from None
            raise TryAgain(f"Discord closed the connection with code {closed.code}") from None
        except (aiohttp.ClientError, OSError) as error:
            reason = f"Discord's gateway cannot be reached ({type(error).__name__})"
            raise TryAgain(reason) from None
        finally:
            if socket:
                await socket.close()
