"""The bot's side: methods, the update queue, files and faults."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from aiohttp import web

from tests.standins.server import Record, Server
from tests.standins.telegram import spec, texts
from tests.standins.telegram.chats import BOT, MEMBER, Chat, Posted
from tests.standins.telegram.texts import ApiError, bad_request

_STRINGS = {"text", "caption", "file_id", "callback_query_id"}
_GIFTS = "unlimited_gifts limited_gifts unique_gifts premium_subscription gifts_from_channels"
_CHAT_DETAILS = {
    "accent_color_id": 0,
    "max_reaction_count": 11,
    "accepted_gift_types": dict.fromkeys(_GIFTS.split(), False),
}


@dataclass
class Call:
    method: str
    parameters: dict


@dataclass
class _Fault:
    method: str
    fault: str | ApiError
    chat: int | None


class Telegram(Server):
    token = "4242:stand-in-token_for_the_tests"
    retry_after = 30

    def __init__(self):
        super().__init__()
        self.posts = Record()  # of Posted
        self.calls = Record()  # of Call, refused ones included
        self.answered = Record()  # the ids of callback queries
        self.pending = []  # updates that no poll has confirmed
        self.faults = []
        self.violations = []  # of the spec, by either side
        self.chats = {}
        self.ids = count(1000)
        self.menu = {}  # each command's description
        self.webhook = False
        self.privacy_mode = False
        self.reachable = True
        self.on_post = lambda post: None  # also after an edit
        self._files = {}
        self._kinds = ["message", "edited_message", "callback_query"]  # until a poll names others
        self._poll = None
        self.app.router.add_post("/bot{token}/{method}", self._serve)
        self.app.router.add_get("/file/bot{token}/files/{id}", self._download)

    async def __aexit__(self, *exception):
        await super().__aexit__(*exception)
        assert not self.violations

    def toml(self, *groups, allow="everyone", name="team", pace=False):
        """A room that serves these groups. More of its keys may be appended."""
        return (
            f'[rooms.{name}]\nplatform = "telegram"\ntoken = "{self.token}"\n'
            f'api_url = "{self.origin}"\nallow = {json.dumps(allow)}\npace = {json.dumps(pace)}\n'
            f"channels = {[group.id for group in groups]}\n"
        )

    def group(self, *, public=False, basic=False):
        """With MEMBER in it. Only a basic group can be upgraded."""
        id = -next(self.ids) - (0 if basic else 10**12)
        chat = Chat(self, id, "group" if basic else "supergroup", title="Team")
        if public:
            chat.make_public()
        return chat

    def direct(self, user=MEMBER):
        names = {"first_name": user["first_name"], "username": user["username"]}
        return self.chats.get(user["id"]) or Chat(self, user["id"], "private", **names)

    async def posted(self, text, *, chat=None, after=0):
        """The first post, past or future, that holds `text`."""
        return await self.posts.first(
            lambda post: text in post.text and (chat is None or post.chat == chat.id), after=after
        )

    def push(self, *, valid=True, **update):
        update = {"update_id": next(self.ids), **update}
        self.violations += spec.update_faults(update) if valid else []
        if update.keys() & self._kinds:
            self.pending.append(update)
            self._wake()

    def store(self, data):
        id = f"file-{len(self._files)}"
        self._files[id] = data
        return {"file_id": id, "file_unique_id": id, "file_size": len(data)}

    def fail(self, method, fault, *, times=1, chat=None):
        """`fault` is "rate_limit", "server_error", "dropped" (once done), "hang" or an error."""
        self.faults += [_Fault(method, fault, chat and chat.id)] * times

    def cut(self):
        """End the poll under way, and refuse polls until `reachable` is set again."""
        self.reachable = False
        self._wake()

    @property
    def caught_up(self):
        return not self.pending and self._poll is not None

    def _wake(self):
        if self._poll:
            self._poll.set()

    async def _serve(self, request):
        method, parameters = request.match_info["method"], await _parameters(request)
        self.calls.append(Call(method, parameters))
        self.violations += spec.request_faults(method, parameters)
        fault = self._next_fault(method, parameters.get("chat_id"))
        if fault == "server_error":
            return web.Response(status=502, text=f"<html>Bad gateway for {request.path}</html>")
        if fault == "hang":
            await asyncio.Event().wait()
        try:
            if request.match_info["token"] != self.token:
                raise ApiError(401, "Unauthorized")
            if fault == "rate_limit":
                raise ApiError(429, "Too Many Requests", retry_after=self.retry_after)
            if isinstance(fault, ApiError):
                raise fault
            result = await getattr(self, f"_{method}")(**parameters)
        except ApiError as error:
            body = {"ok": False, "error_code": error.code, "description": error.description}
            extra = {"parameters": error.parameters} if error.parameters else {}
            return web.json_response(body | extra, status=error.code)
        if method != "getUpdates":
            self.violations += spec.result_faults(method, result)
        if fault == "dropped" or (method == "getUpdates" and not self.reachable):
            request.transport.abort()
        return web.json_response({"ok": True, "result": result})

    def _next_fault(self, method, chat):
        for fault in self.faults:
            if fault.method == method and fault.chat in (None, chat):
                self.faults.remove(fault)
                return fault.fault
        return None

    async def _download(self, request):
        self.calls.append(Call("download", dict(request.match_info)))
        if request.match_info["token"] != self.token or self._next_fault("download", None):
            raise web.HTTPNotFound
        return web.Response(body=self._files[request.match_info["id"]])

    def _chat(self, chat_id):
        if chat_id not in self.chats:
            raise bad_request("chat not found")
        if successor := self.chats[chat_id].successor:
            reason = "group chat was upgraded to a supergroup chat"
            raise bad_request(reason, migrate_to_chat_id=successor.id)
        return self.chats[chat_id]

    def _post(self, content, shown, chat_id, message_thread_id=None, reply_parameters=None):
        chat, reply = self._chat(chat_id), reply_parameters or {}
        if message_thread_id is not None and message_thread_id not in chat.topics:
            raise bad_request("message thread not found")
        reply_to = reply.get("message_id")
        if reply and reply_to not in chat.messages:
            if not reply.get("allow_sending_without_reply"):
                raise bad_request("message to be replied not found")
            reply_to = None
        message = chat.add(BOT, message_thread_id, reply_to, **content)
        self.posts.append(
            Posted(chat_id, message["message_id"], message_thread_id, reply_to, **shown)
        )
        self.on_post(self.posts[-1])
        return message

    async def _getMe(self):
        return BOT | {"can_read_all_group_messages": not self.privacy_mode}

    async def _getUpdates(self, offset=0, timeout=0, allowed_updates=None):
        if self.webhook:
            raise ApiError(409, "Conflict: can't use getUpdates method while webhook is active")
        if not self.reachable:
            return []
        self._kinds = allowed_updates or self._kinds
        self.pending[:] = [update for update in self.pending if update["update_id"] >= offset]
        self._wake()
        self._poll = mine = asyncio.Event()
        try:
            if timeout and not self.pending:
                with suppress(TimeoutError):
                    await asyncio.wait_for(mine.wait(), timeout)
            if self._poll is not mine:
                raise ApiError(409, "Conflict: terminated by other getUpdates request")
            return [update for update in self.pending if update["update_id"] >= offset][:100]
        finally:
            if self._poll is mine:
                self._poll = None

    async def _setMyCommands(self, commands):
        menu = {entry["command"]: entry["description"] for entry in commands}
        if not all(re.fullmatch("[a-z0-9_]{1,32}", name) for name in menu):
            raise bad_request("BOT_COMMAND_INVALID")
        self.menu = menu
        return True

    async def _deleteWebhook(self, drop_pending_updates=False):
        self.webhook = False
        if drop_pending_updates:
            self.pending.clear()
        return True

    async def _getChat(self, chat_id):
        return self._chat(chat_id).details | _CHAT_DETAILS

    async def _getChatMember(self, chat_id, user_id):
        status = "member" if user_id in self._chat(chat_id).members else "left"
        return {"status": status, "user": {"id": user_id, "is_bot": False, "first_name": "Someone"}}

    async def _getFile(self, file_id):
        size = len(self._files[file_id])
        ids = {"file_id": file_id, "file_unique_id": file_id}
        return ids | {"file_size": size, "file_path": f"files/{file_id}"}

    async def _answerCallbackQuery(self, callback_query_id):
        self.answered.append(callback_query_id)
        return True

    async def _sendMessage(
        self, text, entities=(), reply_markup=None, link_preview_options=None, **place
    ):
        shown = _shown(text, entities, reply_markup, link_preview_options)
        return self._post({"text": text}, shown, **place)

    async def _sendPhoto(self, photo, caption="", **place):
        width, height = (int.from_bytes(photo[at : at + 4]) for at in (16, 20))  # as in a PNG
        if width + height > 10_000 or max(width, height) > 20 * min(width, height):
            raise bad_request("PHOTO_INVALID_DIMENSIONS")
        size = self.store(photo) | {"width": width, "height": height}
        return self._post({"photo": [size]}, {"photo": photo, "text": caption}, **place)

    async def _sendDocument(self, document, caption="", **place):
        if not document:
            raise bad_request("file must be non-empty")
        shown = {"document": document, "file_name": document.name, "text": caption}
        return self._post({"document": self.store(document)}, shown, **place)

    async def _editMessageText(
        self, chat_id, message_id, text, entities=(), reply_markup=None, link_preview_options=None
    ):
        chat = self._chat(chat_id)
        post = next((post for post in chat.posts if post.id == message_id), None)
        if post is None or message_id not in chat.messages:
            raise bad_request("message to edit not found")
        shown = _shown(text, entities, reply_markup, link_preview_options)
        if shown.items() <= vars(post).items():
            raise bad_request("message is not modified")
        vars(post).update(shown)
        self.on_post(post)
        chat.messages[message_id]["text"] = text
        return chat.messages[message_id]


def _shown(text, entities, markup, preview):
    buttons = [button for row in (markup or {}).get("inline_keyboard", ()) for button in row]
    if any(len(button["callback_data"].encode()) > 64 for button in buttons):
        raise bad_request("BUTTON_DATA_INVALID")
    return {
        "text": text,
        "entities": texts.accept(text, list(entities)),
        "buttons": {button["text"]: button["callback_data"] for button in buttons},
        "previews": not (preview or {}).get("is_disabled"),
    }


class _Upload(bytes):
    name = ""


async def _parameters(request):
    form, parameters = await request.post(), {}
    for name, value in form.items():
        if name in ("photo", "document"):
            field = form[value.removeprefix("attach://")]
            parameters[name] = upload = _Upload(field.file.read())
            upload.name = field.filename
        elif isinstance(value, str):
            parameters[name] = value if name in _STRINGS else json.loads(value)
    return parameters
