"""Calls to Zulip, with its failures as our errors."""

import asyncio
import io
import json
import ssl
from collections.abc import AsyncIterator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from http import HTTPStatus
from typing import Any, TypeVar

import aiohttp
import msgspec
import requests
import zulip
from requests.adapters import HTTPAdapter

from summons_adapter.download import download
from summons_adapter.platform import WrongToken
from summons_core.chat import File
from summons_core.errors import FixSetup, GiveUp, RateLimited, SummonsError, TryAgain
from summons_core.resources import ZulipRoom
from summons_core.text import shorten
from summons_zulip import wire

T = TypeVar("T")
Q = TypeVar("Q", bound=wire.Queue)

# A call holds a thread until it is answered. Threads are made only as needed, and this is more
# than the 200 calls that Zulip allows in a minute, so no call waits for a slow one.
_THREADS = 256
_UPLOAD_SECONDS = 120
_USER_AGENT = "Summons"  # Zulip shows it as the client's name


class Refused(GiveUp):
    """Zulip's 400. Its wording is in the bot's language, so nothing may depend on that."""


class NotFound(FixSetup):
    """A 403, a 404 or a redirect: for most calls, a sign of a wrong `site`."""


class _Client(zulip.Client):
    def __init__(self, room: ZulipRoom, session: requests.Session) -> None:
        """Not zulip's own, which reads ~/.zuliprc and ZULIP_* variables, and blocks on a call."""
        self.base_url = f"{room.site.rstrip('/')}/api/"
        self.session = session
        self.retry_on_errors = False  # a retried post is a second post
        self.has_connected = True
        self.verbose = False


class Api:
    def __init__(self, room: ZulipRoom) -> None:
        self.site = room.site.rstrip("/")
        self._room = room
        self._credentials = (room.email, room.token.reveal())

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        self._threads = ThreadPoolExecutor(_THREADS, "zulip")
        try:
            with self._session() as session:
                self._client = _Client(self._room, session)
                async with aiohttp.ClientSession(headers={"User-Agent": _USER_AGENT}) as self._http:
                    yield
        finally:
            self._threads.shutdown(wait=False, cancel_futures=True)

    async def call(self, shape: type[T], method: str, path: str, /, **request: object) -> T:
        return await self._in_thread(shape, url=path, method=method, request=request)

    async def message(self, id: int) -> wire.Message | None:
        """None if it was deleted, or moved out of the bot's sight."""
        with suppress(Refused):
            found = await self.call(wire.OneMessage, "GET", f"messages/{id}", apply_markdown=False)
            return found.message
        return None

    async def messages(
        self, narrow: Mapping[str, object], limit: int, *, up_to: str = "newest"
    ) -> list[wire.Message]:
        """The newest that match, oldest first. Message `up_to` comes on top of the limit."""
        found = await self.call(
            wire.Messages,
            "GET",
            "messages",
            narrow=[{"operator": key, "operand": value} for key, value in narrow.items()],
            anchor=up_to,
            num_before=limit,
            num_after=0,
            apply_markdown=False,
        )
        return found.messages

    async def is_private(self, channel: int) -> bool:
        return (await self.call(wire.OneChannel, "GET", f"streams/{channel}")).stream.invite_only

    async def snapshot(self, shape: type[Q], *kinds: str) -> Q:
        """What Zulip tells only along with a new event queue, which is given straight back."""
        state = await self.call(shape, "POST", "register", event_types=kinds)
        with suppress(SummonsError):  # an unused queue also expires by itself
            await self.call(object, "DELETE", "events", queue_id=state.queue_id)
        return state

    async def events(self, queue: str, after: int, *, wait: bool) -> list[dict[str, Any]]:
        """Acknowledges the events up to `after`. Not the SDK's poll, which cannot be cancelled."""
        query = {"queue_id": queue, "last_event_id": str(after), "dont_block": json.dumps(not wait)}
        with self._transport_errors():
            async with self._http.get(
                f"{self.site}/api/v1/events",
                params=query,
                headers={"Authorization": aiohttp.encode_basic_auth(*self._credentials)},
                timeout=aiohttp.ClientTimeout(),
                allow_redirects=False,
            ) as response:
                body = await response.read()
            self._check(response.status, body)
            return msgspec.json.decode(body, type=wire.Events).events

    async def upload(self, file: File) -> str:
        content = io.BytesIO(file.data)
        content.name = file.name
        upload = await self._in_thread(
            wire.Upload, url="user_uploads", files=[content], timeout=_UPLOAD_SECONDS
        )
        return upload.url or upload.uri

    async def download(self, path: str) -> bytes:
        """The temporary link needs no credential, so none can follow a redirect to a file store."""
        try:
            link = await self.call(wire.TemporaryLink, "GET", path.lstrip("/"))
        except NotFound:  # here a 403 or 404 is about the file
            raise GiveUp("the upload was deleted, or the bot may not see it") from None
        return await download(self._http, f"{self.site}/{link.url.lstrip('/')}")

    async def _in_thread(self, shape: type[T], **arguments: Any) -> T:
        call = partial(self._client.call_endpoint, **arguments)
        with self._transport_errors():
            answer = await asyncio.get_running_loop().run_in_executor(self._threads, call)
            return msgspec.convert(answer, shape)

    def _session(self) -> requests.Session:
        session = requests.Session()
        session.auth = self._credentials
        session.headers["User-Agent"] = _USER_AGENT
        # The same route and the same certificates as the long poll.
        session.trust_env = False
        session.verify = ssl.get_default_verify_paths().cafile or True
        session.mount(self.site, HTTPAdapter(pool_maxsize=_THREADS))
        # The SDK drops the status, without which a refusal looks like a server's fault.
        session.hooks["response"].append(lambda got, **_: self._check(got.status_code, got.content))
        return session

    @contextmanager
    def _transport_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, aiohttp.ClientError, zulip.ZulipError) as error:
            cause = str(error) if isinstance(error, zulip.ZulipError) else type(error).__name__
            raise TryAgain(f"the connection to {self.site} failed: {cause}") from None
        except msgspec.DecodeError as error:
            raise TryAgain(f"{self.site} does not answer like Zulip 7 or later: {error}") from None

    def _check(self, status: int, body: bytes) -> None:
        if status == HTTPStatus.OK:
            return
        failure = wire.Failure(f"HTTP {status}")
        with suppress(msgspec.DecodeError):  # a proxy's error page
            failure = msgspec.json.decode(body, type=wire.Failure)
        reason = f"Zulip said: {shorten(failure.msg, 200)}"
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            raise RateLimited(reason, after=failure.retry_after)
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise TryAgain(reason)
        if status in (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE):
            raise Refused(reason)
        if status == HTTPStatus.UNAUTHORIZED:
            raise WrongToken(
                f"Set `email` and `token` to the address and API key of an active generic bot, "
                f"from Personal settings > Bots at {self.site}. {reason}"
            )
        raise NotFound(f"Set `site` to the organisation's own URL, with no path. {reason}")
