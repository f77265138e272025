"""Calls to the Web API, with Slack's errors turned into ours."""

from collections.abc import AsyncIterator, Awaitable, Callable
from http import HTTPStatus
from typing import Any, TypeVar

import aiohttp
import msgspec
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from summons_adapter.download import download
from summons_adapter.platform import WrongToken
from summons_core.clock import Clock
from summons_core.errors import FixSetup, GiveUp, RateLimited, SummonsError, TryAgain
from summons_core.resources import SlackRoom
from summons_slack import scopes
from summons_slack.wire import Identity

T = TypeVar("T")

Request = Awaitable[AsyncSlackResponse]

_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=30)
_FILES = URL("https://files.slack.com")
_NOT_SLACK = "the answer was not Slack's; if that lasts, check api_url"

_BAD_TOKEN = {"account_inactive", "invalid_auth", "not_authed", "token_expired", "token_revoked"}
_PASSING = {
    "fatal_error",
    "internal_error",
    "request_timeout",
    "service_unavailable",
    "team_added_to_org",
}
_ADVICE = {
    "no_such_subteam": "Slack knows no such user group; `allow` takes its id, as in group:S0123",
    "paid_teams_only": "user groups need a paid Slack plan; list user:ID entries in `allow`",
}
_ADVICE["plan_upgrade_required"] = _ADVICE["paid_teams_only"]


class Api:
    def __init__(self, room: SlackRoom, clock: Clock) -> None:
        self._clock = clock
        self._room = room
        # The SDK's default handler sends a request again when its connection drops: two posts.
        self.web = AsyncWebClient(room.token.reveal(), room.api_url, retry_handlers=[])
        # The SDK finds a proxy in the environment but overlooks NO_PROXY, which aiohttp heeds.
        proxied, self.web.proxy = bool(self.web.proxy), None
        self.session = self.web.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=_TIMEOUT, trust_env=proxied
        )

    async def aclose(self) -> None:
        await self.session.close()

    async def call(self, request: Request) -> AsyncSlackResponse:
        try:
            return await request
        except SlackApiError as error:
            raise _translate(error.response) from None
        except SlackRequestError:
            raise TryAgain("Slack did not take the upload") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise TryAgain(f"Slack cannot be reached ({type(error).__name__})") from None

    async def get(self, request: Request, field: str, shape: type[T]) -> T:
        return _read((await self.call(request)).get(field), shape)

    async def pages(
        self,
        method: Callable[..., Request],
        field: str,
        shape: type[T],
        *,
        patient: bool = False,
        **arguments: Any,
    ) -> AsyncIterator[T]:
        """`patient` waits out faults page by page, where starting over might never end."""
        cursor = None

        async def page() -> AsyncSlackResponse:
            return await self.call(method(cursor=cursor, **arguments))

        while cursor != "":  # a short page need not be the last
            response = await (self._clock.insist(page) if patient else page())
            yield _read(response.get(field), shape)
            cursor = (response.get("response_metadata") or {}).get("next_cursor") or ""

    async def identify(self) -> Identity:
        response = await self.call(self.web.auth_test())
        if granted := response.headers.get("x-oauth-scopes"):
            scopes.require_essential(name.strip() for name in granted.split(","))
        return _read(response.data, Identity)

    async def socket_url(self) -> str:
        request = self.web.apps_connections_open(app_token=self._room.app_token.reveal())
        try:
            return await self.get(request, "url", str)
        except (FixSetup, GiveUp):
            raise FixSetup(
                "Slack refuses app_token; generate one with the scope connections:write under "
                "Basic Information, App-Level Tokens, in the app's settings"
            ) from None

    async def download(self, url: str) -> bytes:
        if URL(url).with_path("") not in (_FILES, URL(self._room.api_url).origin()):
            raise GiveUp("the file is not kept by Slack")
        return await download(self.session, url, {"Authorization": f"Bearer {self.web.token}"})


def _read(value: object, shape: type[T]) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise GiveUp(f"Slack's answer cannot be read: {error}") from None


def _translate(response: object) -> SummonsError:
    if not isinstance(response, AsyncSlackResponse):  # the body was broken JSON
        return TryAgain(_NOT_SLACK)
    body = response.data if isinstance(response.data, dict) else {}
    code = body.get("error")
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS or code == "ratelimited":
        after = response.headers.get("Retry-After", "")
        return RateLimited(
            "Slack is rate-limiting", after=int(after) if after.isdecimal() else None
        )
    if code in _PASSING or response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return TryAgain(f"Slack failed with {code or f'HTTP {response.status_code}'}")
    if code in _BAD_TOKEN:
        return WrongToken(
            f"Slack refuses the token ({code}); copy the Bot User OAuth Token from "
            "OAuth & Permissions in the app's settings"
        )
    if code == "missing_scope":
        return scopes.lacking(body.get("needed", "a scope").split(","))
    if code in _ADVICE:
        return FixSetup(_ADVICE[code])
    if code in ("channel_not_found", "not_in_channel"):
        return GiveUp(f"Slack says {code}; /invite the bot to the channel")
    return GiveUp(f"Slack says {code}") if code else TryAgain(_NOT_SLACK)
