"""One part of a post, as Bot API calls."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aiogram.methods import EditMessageText, SendDocument, SendMessage, SendPhoto, TelegramMethod
from aiogram.types import (
    BufferedInputFile,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    LinkPreviewOptions,
    ReplyParameters,
)

from summons_adapter.platform import Part
from summons_core.chat import File, handle, image_type
from summons_core.text import shorten
from summons_telegram.api import Api, Migrated, Rejected
from summons_telegram.formatting import Formatted, as_written, formatted
from summons_telegram.names import chat_id_of

_PHOTO_BYTES = 10_000_000
_UPLOAD_SECONDS = 300
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)
_NOTHING_TO_EDIT = ("message is not modified", "message to edit not found")


async def send(api: Api, part: Part) -> str:
    """The new message's id."""
    if part.file:
        sent = await _send_file(api, part, part.file)
    else:
        sent = await _with_text(api, part, lambda text: SendMessage(**_place(part), **text))
    return str(sent["message_id"])


async def edit(api: Api, message: str, part: Part) -> None:
    def method(text: dict[str, Any]) -> EditMessageText:
        return EditMessageText(chat_id=chat_id_of(part.address), message_id=int(message), **text)

    try:
        await _with_text(api, part, method)
    except Migrated:
        return  # the message stayed behind, and in the new chat its id is another's
    except Rejected as error:
        if not _is_moot(error):
            raise


async def _with_text(
    api: Api, part: Part, method: Callable[[dict[str, Any]], TelegramMethod[Any]]
) -> Any:
    """Should Telegram not take the formatting, the words still go out."""
    try:
        return await api.call(method(_content(part, formatted(part.text))))
    except Rejected as error:
        if _is_moot(error):
            raise
        return await api.call(method(_content(part, as_written(part.text))))


async def _send_file(api: Api, part: Part, file: File) -> Any:
    upload = BufferedInputFile(file.data, shorten(file.name, 255))
    signature = f"{handle(part.post.agent)}:" if part.post.agent else None
    common = {**_place(part), "caption": signature}
    if image_type(file.data) in ("image/png", "image/jpeg") and len(file.data) <= _PHOTO_BYTES:
        with suppress(Rejected):  # too tall or too wide for a photo
            return await api.call(SendPhoto(photo=upload, **common), seconds=_UPLOAD_SECONDS)
    return await api.call(SendDocument(document=upload, **common), seconds=_UPLOAD_SECONDS)


def _place(part: Part) -> dict[str, Any]:
    place: dict[str, Any] = {"chat_id": chat_id_of(part.address)}
    if part.address.thread:
        place["message_thread_id"] = int(part.address.thread)
    if part.reply_to:
        place["reply_parameters"] = ReplyParameters(
            message_id=int(part.reply_to), allow_sending_without_reply=True
        )
    return place


def _content(part: Part, text: Formatted) -> dict[str, Any]:
    row = [
        InlineKeyboardButton(text=each.label, callback_data=each.command) for each in part.buttons
    ]
    return {
        "text": text.text,
        "entities": text.entities or None,
        "link_preview_options": _NO_PREVIEW,
        "reply_markup": InlineKeyboardMarkup(inline_keyboard=[row]) if row else None,
    }


def _is_moot(error: Rejected) -> bool:
    return any(reason in str(error) for reason in _NOTHING_TO_EDIT)
