"""discord.py's REST calls, on a transport of one room's own.

The SDK's transport has one base URL for the whole process, repeats a failed post by itself, and
sleeps through a rate limit of any length. This one does none of that.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from http import HTTPStatus
from typing import Any

import aiohttp
import discord
import msgspec
from discord.http import HTTPClient, Route

from summons_adapter.platform import WrongToken
from summons_core.clock import Clock
from summons_core.errors import FixSetup, GiveUp, RateLimited, SummonsError, TryAgain
from summons_core.resources import DiscordRoom
from summons_discord.permissions import advice

UNKNOWN_CHANNEL = 10003
UNKNOWN_MEMBER = 10007
UNKNOWN_MESSAGE = 10008
UNKNOWN_USER = 10013
THREAD_ARCHIVED = 50083
THREAD_EXISTS = 160004
_NOT_PERMITTED = (50001, 50013, 160002)
_NO_SUCH_ROUTE = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED)

WRONG_TOKEN = (
    "Discord does not know the token; in the Developer Portal, open the application's Bot page, "
    "press Reset Token, and put the new one in the room's token"
)

_EVERY_ROUTE = ""
_BRIEF_SECONDS = 1  # reactions, for one, are limited to four a second
_BRIEF_WAITS = 4
_UPLOAD = aiohttp.ClientTimeout(total=300)


class Rejected(GiveUp):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"Discord says: {message} ({code})")
        self.code = code


class NotPermitted(FixSetup):
    """About one channel; the rest of the room works."""


class Unserved(TryAgain):
    """Whatever is at `api_url` does not know the route. Calls that can be spared go on without."""


class _Complaint(msgspec.Struct):
    code: int = 0
    message: str = ""
    retry_after: float = 0


def new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),  # with a cap, slow chats would hold up the others
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=30),
    )


class Api(HTTPClient):
    def __init__(
        self,
        session: aiohttp.ClientSession,
        room: DiscordRoom,
        clock: Clock,
        granted: Callable[[int], int],
    ) -> None:
        """`granted` gives the bot's permissions in a channel."""
        super().__init__(discord.utils.MISSING)
        self.session = session
        self.token = room.token.reveal()
        self._base = room.api_url.rstrip("/")
        self._clock = clock
        self._granted = granted
        self._spent_until: dict[str, datetime] = {}

    async def request(
        self,
        route: Route,
        *,
        files: Sequence[discord.File] | None = None,
        form: Iterable[dict[str, Any]] | None = None,
        **options: Any,
    ) -> Any:
        """The answer, as JSON. Only a call that a brief rate limit refused is made again."""
        for _ in range(_BRIEF_WAITS):
            if (wait := self._wait(route)) > _BRIEF_SECONDS:
                break
            if wait > 0:
                await self._clock.sleep(wait)
            response, body = await self._send(route, form, options)
            self._note_limits(route, response, body)
            if response.status != HTTPStatus.TOO_MANY_REQUESTS:
                return self._result(route, response.status, body)
        raise RateLimited("Discord is rate-limiting the bot", after=max(self._wait(route), 1))

    async def ws_connect(self, url: str, *, compress: int = 0) -> aiohttp.ClientWebSocketResponse:
        return await self.session.ws_connect(
            url,
            headers={"User-Agent": self.user_agent},
            max_msg_size=0,  # a server's description grows with its channels
            autoclose=False,
            compress=compress,
            timeout=aiohttp.ClientWSTimeout(ws_close=1),
        )

    async def _send(
        self, route: Route, form: Iterable[dict[str, Any]] | None, options: dict[str, Any]
    ) -> tuple[aiohttp.ClientResponse, bytes]:
        try:
            async with self.session.request(
                route.method,
                self._base + route.url.removeprefix(Route.BASE),
                headers={"Authorization": f"Bot {self.token}", "User-Agent": self.user_agent},
                params=options.get("params"),
                json=options.get("json"),
                data=_multipart(form) if form else None,
                timeout=_UPLOAD if form else self.session.timeout,
                allow_redirects=False,
            ) as response:
                return response, await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:  # may name a URL with a token in it
            raise TryAgain(f"Discord cannot be reached ({type(error).__name__})") from None

    def _wait(self, route: Route) -> float:
        now = self._clock.now()
        until = max(self._spent_until.get(key, now) for key in (_EVERY_ROUTE, _bucket(route)))
        return (until - now).total_seconds()

    def _note_limits(self, route: Route, response: aiohttp.ClientResponse, body: bytes) -> None:
        """Discord bans an address that keeps being refused, so a spent route is left alone."""
        headers = response.headers
        if response.status == HTTPStatus.TOO_MANY_REQUESTS:
            seconds = _complaint(body).retry_after or float(headers.get("Retry-After", 5))
        elif headers.get("X-RateLimit-Remaining") == "0":
            seconds = float(headers.get("X-RateLimit-Reset-After", 0))
        else:
            return
        now = self._clock.now()
        self._spent_until = {key: at for key, at in self._spent_until.items() if at > now}
        key = _EVERY_ROUTE if "X-RateLimit-Global" in headers else _bucket(route)
        self._spent_until[key] = now + timedelta(seconds=seconds)

    def _result(self, route: Route, status: int, body: bytes) -> Any:
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            raise self._error(route, status, _complaint(body))
        try:
            return msgspec.json.decode(body) if body else None
        except msgspec.DecodeError:
            raise TryAgain("the answer was not Discord's; if it lasts, check api_url") from None

    def _error(self, route: Route, status: int, complaint: _Complaint) -> SummonsError:
        if status == HTTPStatus.UNAUTHORIZED:
            return WrongToken(WRONG_TOKEN)
        if complaint.code in _NOT_PERMITTED and route.channel_id:
            return NotPermitted(advice(route.channel_id, self._granted(int(route.channel_id))))
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return TryAgain(f"Discord answered with HTTP {status}")
        if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            return GiveUp("the file is over this Discord server's upload limit")
        if not complaint.code:  # a proxy's answer, or Cloudflare's
            kind = Unserved if status in _NO_SUCH_ROUTE else TryAgain
            return kind(f"the answer was HTTP {status}; if it lasts, check api_url")
        return Rejected(complaint.code, complaint.message)


def _bucket(route: Route) -> str:
    return f"{route.key} {route.major_parameters}"


def _complaint(body: bytes) -> _Complaint:
    try:
        return msgspec.json.decode(body, type=_Complaint)
    except msgspec.DecodeError:
        return _Complaint()


def _multipart(fields: Iterable[dict[str, Any]]) -> aiohttp.FormData:
    form = aiohttp.FormData(quote_fields=False)  # Discord wants `files[0]` as it is
    for field in fields:
        if "filename" in field:
            field["value"].seek(0)
        form.add_field(**field)
    return form
