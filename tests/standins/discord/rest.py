"""The REST calls, each named after its operation in Discord's OpenAPI document."""

from tests.standins.discord import world
from tests.standins.discord.world import BOT, USERS

ROUTES = {}

_MESSAGES = "/channels/{channel_id}/messages"
_MESSAGE = f"{_MESSAGES}/{{message_id}}"


class Refusal(Exception):
    def __init__(self, status, code, message):
        self.status, self.body = status, {"code": code, "message": message}


def route(method, path, status=200):
    def register(handler):
        ROUTES[handler.__name__] = (method, path, status)
        return handler

    return register


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Rest:
    def __init__(self, discord):
        self._discord = discord
        self.nonces = {}

    @route("GET", "/users/@me")
    def get_my_user(self, call):
        return BOT | {"mfa_enabled": False, "locale": "en-US"}

    @route("POST", "/users/@me/channels")
    def create_dm(self, call):
        return self._discord.direct(self._user(call.body["recipient_id"])).json()

    @route("GET", "/users/{user_id}")
    def get_user(self, call):
        return self._user(call.path["user_id"])

    @route("GET", "/gateway/bot")
    def get_bot_gateway(self, call):
        limit = {"total": 1000, "remaining": self._discord.gateway.logins_left}
        limit |= {"reset_after": 12 * 3_600_000, "max_concurrency": 1}
        url = f"{self._discord.gateway_url}-of-discord"
        return {"url": url, "shards": 1, "session_start_limit": limit}

    @route("GET", "/guilds/{guild_id}/roles/{role_id}")
    def get_guild_role(self, call):
        return self._guild(call).roles[call.path["role_id"]]

    @route("GET", "/guilds/{guild_id}/members/{user_id}")
    def get_guild_member(self, call):
        if call.path["user_id"] not in self._guild(call).members:
            raise Refusal(404, 10007, "Unknown Member")
        return self._guild(call).member(call.path["user_id"])

    @route("GET", "/guilds/{guild_id}/threads/active")
    def get_active_guild_threads(self, call):
        return {"threads": self._guild(call).json()["threads"], "members": [], "has_more": False}

    @route("GET", "/channels/{channel_id}")
    def get_channel(self, call):
        return self._channel(call).json()

    @route("PATCH", "/channels/{channel_id}")
    def update_channel(self, call):
        thread = self._channel(call, world.SEND_IN_THREADS)
        thread.set_archived(call.body["archived"])
        return thread.json()

    @route("GET", "/channels/{channel_id}/threads/archived/public")
    def list_public_archived_threads(self, call):
        return self._archived(call, world.PUBLIC_THREAD, lambda thread: thread.archive_timestamp)

    @route("GET", "/channels/{channel_id}/users/@me/threads/archived/private")
    def list_my_private_archived_threads(self, call):
        return self._archived(call, world.PRIVATE_THREAD, lambda thread: thread.id)

    @route("GET", _MESSAGES)
    def list_messages(self, call):
        channel, limit = self._channel(call), int(call.query.get("limit", 50))
        if limit > 100 or {"before", "after"} <= call.query.keys():
            raise Refusal(400, 50035, "Invalid Form Body")
        messages = channel.messages.values() if channel.allows(world.READ_HISTORY) else ()
        if "after" in call.query:
            return [m for m in messages if int(m["id"]) > int(call.query["after"])][:limit][::-1]
        before = int(call.query.get("before", 2**63))
        return [m for m in messages if int(m["id"]) < before][::-1][:limit]

    @route("GET", _MESSAGE)
    def get_message(self, call):
        return self._message(call, world.READ_HISTORY)

    @route("POST", _MESSAGES)
    def create_message(self, call):
        channel, body = self._channel(call), call.body
        needed = world.SEND_IN_THREADS if channel.parent else world.SEND
        self._channel(call, needed | (world.ATTACH if call.files else 0))
        if channel.type == world.FORUM:
            raise Refusal(400, 50008, "Cannot send messages in a non-text channel")
        if body.get("enforce_nonce") and body["nonce"] in self.nonces:
            return self.nonces[body["nonce"]]
        reference = body.get("message_reference", {})
        replied = channel.messages.get(reference.get("message_id"))
        if reference and not replied and reference.get("fail_if_not_exists", True):
            raise Refusal(400, 50035, "Invalid Form Body")
        message = self._post(channel, body, files=call.files, reply_to=replied)
        self.nonces[body.get("nonce")] = message
        return message

    @route("PATCH", _MESSAGE)
    def update_message(self, call):
        message, channel = self._message(call), self._unarchived(call)
        if message["author"] is not BOT:
            raise Refusal(403, 50005, "Cannot edit a message authored by another user")
        if "components" in call.body:
            message["components"] = _components(call.body)
        channel.edit(message, _text(call.body))
        self._discord.on_post(channel, message, call.body)
        return message

    @route("PUT", f"{_MESSAGE}/reactions/{{emoji_name}}/@me", 204)
    def add_my_message_reaction(self, call):
        message = self._message(call, world.ADD_REACTIONS | world.READ_HISTORY)
        self._unarchived(call).react(message, by=BOT, emoji=call.path["emoji_name"])
        self._discord.on_reaction(message, call.path["emoji_name"])

    @route("POST", f"{_MESSAGE}/threads", 201)
    def create_thread_from_message(self, call):
        message, channel = self._message(call, world.CREATE_THREADS), self._channel(call)
        if channel.type != world.TEXT:
            raise Refusal(400, 50024, "Cannot execute action on this channel type")
        if message["flags"] & world.HAS_THREAD:
            raise Refusal(400, 160004, "A thread has already been created for this message")
        return channel.thread(_name(call.body), on=message, by=BOT).json()

    @route("POST", "/channels/{channel_id}/threads", 201)
    def create_thread(self, call):
        thread = self._channel(call, world.SEND).thread(_name(call.body), by=BOT)
        self._post(thread, call.body["message"], files=call.files, id=thread.id)
        return thread.json()

    @route("POST", "/interactions/{interaction_id}/{interaction_token}/callback", 204)
    def create_interaction_response(self, call):
        if call.path["interaction_token"] != self._discord.interaction_token:
            raise Refusal(404, 10062, "Unknown interaction")
        self._discord.answered.append(call.path["interaction_id"])

    def _post(self, channel, body, **more):
        text = _text(body)
        if not (text or more["files"]):
            raise Refusal(400, 50006, "Cannot send an empty message")
        if any(len(data) > 10 * 2**20 for _, _, data in more["files"]):
            raise Refusal(413, 40005, "Request entity too large")
        more |= {"components": _components(body), "flags": body.get("flags", 0)}
        message = channel.say(text, by=BOT, **more)
        self._discord.on_post(channel, message, body)
        return message

    def _archived(self, call, type, order):
        parent, limit = self._channel(call, world.READ_HISTORY), int(call.query.get("limit", 50))
        threads = [
            thread
            for thread in self._discord.channels.values()
            if (thread.parent, thread.type, thread.archived) == (parent, type, True)
            and order(thread) < call.query.get("before", "~")
        ]
        page = [thread.json() for thread in sorted(threads, key=order, reverse=True)[:limit]]
        return {"threads": page, "members": [], "has_more": len(threads) > limit}

    def _user(self, id):
        if id not in USERS:
            raise Refusal(404, 10013, "Unknown User")
        return USERS[id]

    def _guild(self, call):
        guild = self._discord.guilds.get(call.path["guild_id"])
        if guild is None or BOT["id"] not in guild.members:
            raise Refusal(404, 10004, "Unknown Guild")
        return guild

    def _channel(self, call, permissions=0):
        channel = self._discord.channels.get(call.path["channel_id"])
        if channel is None:
            raise Refusal(404, 10003, "Unknown Channel")
        if not channel.allows(world.VIEW):
            raise Refusal(403, 50001, "Missing Access")
        if not channel.allows(permissions):
            raise Refusal(403, 50013, "Missing Permissions")
        return channel

    def _unarchived(self, call):
        if (channel := self._channel(call)).archived:
            raise Refusal(400, 50083, "Thread is archived")
        return channel

    def _message(self, call, permissions=0):
        message = self._channel(call, permissions).messages.get(call.path["message_id"])
        if message is None:
            raise Refusal(404, 10008, "Unknown Message")
        return message


def _text(body):
    if units(text := (body.get("content") or "").strip()) > 2000:
        raise Refusal(400, 50035, "Invalid Form Body")
    return text


def _name(body):
    if not 1 <= len(body["name"]) <= 100:
        raise Refusal(400, 50035, "Invalid Form Body")
    return body["name"]


def _components(body):
    rows = body.get("components") or ()
    return [
        row | {"id": 0, "components": [button | {"id": 0} for button in row["components"]]}
        for row in rows
    ]
