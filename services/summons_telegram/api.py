"""Calls to the Bot API. Its URLs hold the token, so no error leaves here as it was raised."""

import json
from http import HTTPStatus
from typing import Any

from aiogram import Bot, exceptions
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.methods import GetFile, Response, TelegramMethod
from aiogram.types import File

from summons_adapter.download import check_size, download
from summons_adapter.platform import WrongToken
from summons_core.errors import GiveUp, RateLimited, SummonsError, TryAgain
from summons_core.resources import TelegramRoom

_CONFLICT_SECONDS = 5  # two pollers that retry at once would do nothing but end each other's polls


class Rejected(GiveUp):
    """Telegram found fault with this request."""


class Migrated(GiveUp):
    def __init__(self, chat_id: int) -> None:
        super().__init__("the group has become a supergroup")
        self.chat_id = chat_id


class WebhookSet(TryAgain):
    """Updates go to a webhook, and cannot be polled."""


class _Session(AiohttpSession):
    def check_response(
        self, bot: Bot, method: TelegramMethod[Any], status_code: int, content: str
    ) -> Response[Any]:
        """Leaves results as JSON.

        Were they validated here, one odd update would spoil its whole batch, and an odd echo of a
        sent message would have it sent again.
        """
        if status_code != HTTPStatus.OK:
            return super().check_response(bot, method, status_code, content)
        try:
            return Response.model_construct(ok=True, result=json.loads(content)["result"])
        except (ValueError, LookupError, TypeError) as error:
            raise exceptions.ClientDecodeError("no result", error, content) from error

    async def close(self) -> None:
        """Without the base class's quarter-second sleep."""
        if self._session:
            await self._session.close()


class Api:
    def __init__(self, room: TelegramRoom) -> None:
        # With a cap on connections, slow chats would hold up the others.
        self._session = _Session(api=TelegramAPIServer.from_base(room.api_url), limit=0)
        self._bot = Bot(room.token.reveal(), self._session)

    async def call(self, method: TelegramMethod[Any], *, seconds: int = 60) -> Any:
        """The result, as JSON."""
        try:
            return await self._session.make_request(self._bot, method, seconds)
        except exceptions.TelegramAPIError as error:
            raise _translate(error, error.message.replace(self._bot.token, "[secret]")) from None
        except exceptions.ClientDecodeError:
            raise TryAgain("the answer was not the Bot API's; if it lasts, check api_url") from None

    async def image(self, file_id: str) -> bytes:
        file = File.model_validate(await self.call(GetFile(file_id=file_id)))
        check_size(file.file_size)
        url = self._session.api.file_url(self._bot.token, file.file_path or "")
        return await download(await self._session.create_session(), url)

    async def aclose(self) -> None:
        await self._session.close()


def _translate(error: exceptions.TelegramAPIError, said: str) -> SummonsError:
    match error:
        case exceptions.TelegramRetryAfter():
            return RateLimited("Telegram is rate-limiting the bot", after=error.retry_after)
        case exceptions.TelegramMigrateToChat():
            return Migrated(error.migrate_to_chat_id)
        case exceptions.TelegramUnauthorizedError() | exceptions.TelegramNotFound():
            return WrongToken(
                "Telegram does not know the token; get it from @BotFather with /token"
            )
        case exceptions.TelegramConflictError() if "webhook" in said.lower():
            return WebhookSet("the bot has a webhook")
        case exceptions.TelegramConflictError():
            advice = "another program is polling with this token; stop it, or give it its own bot"
            return TryAgain(advice, after=_CONFLICT_SECONDS)
        case exceptions.TelegramBadRequest() | exceptions.TelegramEntityTooLarge():
            return Rejected(f"Telegram says: {said}")
        case exceptions.TelegramForbiddenError():
            return GiveUp(f"Telegram says: {said}")
        case exceptions.TelegramNetworkError():
            return TryAgain(f"Telegram cannot be reached ({type(error.__cause__).__name__})")
    return TryAgain(f"Telegram says: {said}")
