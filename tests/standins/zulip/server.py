"""Zulip's REST API, as far as a bot uses it."""

import json
import re
import secrets
from collections import Counter
from dataclasses import dataclass
from functools import partial

import aiohttp
from aiohttp import web

from tests.standins.server import Record, Server
from tests.standins.zulip import spec
from tests.standins.zulip.organisation import ME, Channel, Organisation, Queue

EMAIL = "summons-bot@example.com"
MESSAGE_LIMIT, TOPIC_LIMIT, POLL_SECONDS = 10_000, 60, 90

_TEXT = {"content", "topic", "type", "queue_id", "emoji_name", "anchor"}  # not JSON
_CHANNEL = dict.fromkeys(["can_remove_subscribers_group", "can_subscribe_group"], 1) | {
    **dict.fromkeys(["creator_id", "first_message_id", "folder_id", "message_retention_days"]),
    **dict.fromkeys(["is_announcement_only", "is_archived", "is_web_public"], False),
    **dict.fromkeys(["history_public_to_subscribers", "is_recently_active"], True),
    **dict.fromkeys(["date_created", "stream_post_policy", "subscriber_count"], 1),
    **{"description": "", "rendered_description": "", "stream_weekly_traffic": None},
}


def _parameter(item):
    key, value = item
    if isinstance(value, web.FileField):  # Zulip takes one file, under any name
        with value.file as content:
            return "filename", (value.filename, content.read())
    return key, value if key in _TEXT else json.loads(value)


class Refusal(Exception):
    def __init__(self, msg, code="BAD_REQUEST", status=400, **more):
        self.status = status
        self.body = {"result": "error", "msg": msg, "code": code, **more}


@dataclass
class _Fault:
    call: str
    kind: str
    to: int | None
    retry_after: float


class Zulip(Server, Organisation):
    """Below feature level 300 it cannot fetch by ids, and below 500 it refuses bots the groups."""

    def __init__(self, *, feature_level=500):
        Server.__init__(self)
        Organisation.__init__(self)
        self.feature_level = feature_level
        self.key = secrets.token_hex(16)
        self.message_limit = MESSAGE_LIMIT
        self.may_edit = True
        self.reachable = True  # for event queues
        self.seen = Record()
        self.calls = Counter()
        self.faults = []
        self.slow = {}  # posts to a channel's id wait for an event
        self.stalled = Record()
        self._polls = set()
        self._exchanges = spec.Exchanges()
        for method, path, handler in [
            ("POST", "/register", self._register),
            ("GET", "/events", self._events),
            ("DELETE", "/events", self._unregister),
            ("GET", "/messages", self._messages),
            ("POST", "/messages", self._post),
            ("GET", "/messages/{message_id}", self._message),
            ("PATCH", "/messages/{message_id}", self._edit),
            ("POST", "/messages/{message_id}/reactions", self._react),
            ("GET", "/streams/{stream_id}", self._visibility),
            ("GET", "/user_groups/{user_group_id}/members/{user_id}", self._member),
            ("POST", "/user_uploads", self._upload),
            ("GET", "/user_uploads/{realm_id_str}/{filename}", self._link),
        ]:
            route = "/api/v1" + path.replace("{filename}", "{filename:.+}")
            self.app.router.add_route(method, route, partial(self._serve, path, handler))
        self.app.router.add_get("/user_uploads/temporary{path:.+}", self._download)

    async def __aexit__(self, *exception):
        await super().__aexit__(*exception)
        assert not self._exchanges.faults()

    def room(self, key=None):
        site = f'site = "{self.origin}"\nemail = "{EMAIL}"'
        return f'platform = "zulip"\n{site}\ntoken = "{key or self.key}"'

    def fail(self, call, kind, *, times=1, to=None, retry_after=30):
        self.faults += [_Fault(call, kind, to, retry_after)] * times

    def expire_queues(self):
        self.queues.clear()
        for connection in self._polls:
            connection.close()

    def caught_up(self):
        return any(queue.polled and not queue.events for queue in self.queues.values())

    async def posted(self, text):
        return await self.posts.first(lambda post: text in post.content)

    async def _serve(self, path, handler, request):
        given = {**request.query, **await request.post()}
        given = dict(map(_parameter, given.items()))
        call = "history" if given.get("narrow") else handler.__name__.removeprefix("_")
        self.calls[call] += 1
        fault = next(
            (f for f in self.faults if f.call == call and f.to in (None, given.get("to"))), None
        )
        if fault:
            self.faults.remove(fault)
        try:
            if request.headers.get("Authorization") != aiohttp.encode_basic_auth(EMAIL, self.key):
                raise Refusal("Invalid API key", "INVALID_API_KEY", 401)
            if fault and fault.kind == "rate_limit":
                wait = {"retry-after": fault.retry_after}
                raise Refusal("API usage exceeded rate limit", "RATE_LIMIT_HIT", 429, **wait)
            if fault and fault.kind == "server_error":
                raise web.HTTPBadGateway(text="<h1>Bad Gateway</h1>")
            answer = {"result": "success", "msg": ""} | await handler(request, **given)
        except Refusal as refusal:
            return web.json_response(refusal.body, status=refusal.status)
        self._exchanges.note(request.method, path, given, answer)
        if fault:
            request.transport.close()
        return web.json_response(answer)

    async def _register(self, _, event_types, fetch_event_types=None, **options):
        if not self.reachable:
            raise web.HTTPBadGateway()
        if "delete_message" in event_types:
            assert options["client_capabilities"]["bulk_message_deletion"]
        id = secrets.token_hex(8)
        self.queues[id] = Queue(event_types)
        state = {"queue_id": id, "last_event_id": -1, "zulip_feature_level": self.feature_level}
        for kind in fetch_event_types or event_types:
            state |= self._state()[kind]
        return state

    def _state(self):
        groups = [
            {"id": id, "members": sorted(members), "direct_subgroup_ids": subgroups}
            for id, (members, subgroups) in self.groups.items()
        ]
        return {
            "realm": {
                "max_message_length": self.message_limit,
                "max_topic_length": TOPIC_LIMIT,
                "event_queue_longpoll_timeout_seconds": POLL_SECONDS,
            },
            "realm_user": {
                "user_id": ME,
                "realm_users": list(map(self.user, self.names.keys() - self.deactivated)),
                "realm_non_active_users": list(map(self.user, self.deactivated)),
            },
            "realm_user_groups": {"realm_user_groups": groups},
            "subscription": {
                "subscriptions": [c.wire() for c in self.channels.values() if c.subscribed]
            },
        }

    async def _unregister(self, _, queue_id):
        self.queues.pop(queue_id, None)
        return {}

    async def _events(self, request, queue_id, last_event_id, dont_block):
        if not self.reachable:
            raise web.HTTPBadGateway()
        if not (queue := self.queues.get(queue_id)):
            raise Refusal("Bad event queue ID", "BAD_EVENT_QUEUE_ID", queue_id=queue_id)
        if last_event_id < queue.acknowledged:
            raise Refusal("An event newer than that has already been pruned!")
        queue.acknowledged = last_event_id
        queue.events = [event for event in queue.events if event["id"] > last_event_id]
        if not (queue.events or dont_block):
            queue.grown.clear()
            queue.polled = True
            self._polls.add(connection := request.transport)
            try:
                await queue.grown.wait()
            finally:
                queue.polled = False
                self._polls.remove(connection)
        return {"events": list(queue.events)}

    async def _messages(self, _, *, apply_markdown=True, message_ids=None, **selection):
        if message_ids is None:
            found, newest = self._range(**selection)
        elif self.feature_level < 300:
            raise Refusal("Missing 'num_before' argument")
        else:
            found, newest = [m for m in self._readable() if m.id in message_ids], False
        messages = [self._fetched(message, apply_markdown) for message in found]
        return {"messages": messages, "found_newest": newest}

    def _range(self, anchor, num_before, num_after, narrow=(), include_anchor=True):
        assert num_before + num_after <= 5000
        terms = {term["operator"]: term["operand"] for term in narrow}
        tests = {
            "stream": lambda message, id: message.channel and message.channel.id == id,
            "topic": lambda message, name: message.topic.lower() == name.lower(),
            "dm": lambda message, ids: set(message.people) == {*ids, ME},
            "sender": lambda message, id: message.sender == id,
        }
        found = [m for m in self._readable() if m.received or "stream" in terms]
        for operator, operand in terms.items():
            found = [message for message in found if tests[operator](message, operand)]
        middle = 10**16 if anchor == "newest" else int(anchor)
        before = [message for message in found if message.id < middle]
        after = [message for message in found if message.id > middle]
        at = [message for message in found if message.id == middle and include_anchor]
        shown = before[max(0, len(before) - num_before) :] + at + after[:num_after]
        return shown, len(after) <= num_after

    def _readable(self):
        return [m for m in self.messages.values() if self._may_read(m)]

    def _may_read(self, message):
        return message.channel.readable if message.channel else ME in message.people

    def _fetched(self, message, apply_markdown):
        html = {"content": "<p>…</p>", "content_type": "text/html"} if apply_markdown else {}
        return self.wire(message) | html | {"flags": self.flags(message)}

    def _named(self, request):
        message = self.messages.get(int(request.match_info["message_id"]))
        if not (message and self._may_read(message)):
            raise Refusal("Invalid message(s)")
        return message

    async def _message(self, request, apply_markdown=True):
        return {"message": self._fetched(self._named(request), apply_markdown)}

    async def _post(self, _, type, to, content, topic=""):
        if type == "stream":
            if to in self.slow:
                self.stalled.append(content)
                await self.slow[to].wait()
            to = self._channel(to)
        if not content.strip() or "\0" in content or not topic.isprintable():
            raise Refusal("Invalid message")
        assert isinstance(to, Channel) == bool(topic)
        content = content.rstrip().lstrip("\n")[: self.message_limit]
        return {"id": self.add(to, topic.strip()[:TOPIC_LIMIT], content, ME).id}

    async def _edit(self, request, content):
        message = self._named(request)
        if message.sender != ME or not self.may_edit:
            raise Refusal("The time limit for editing this message has passed")
        self.edit(message, content[: self.message_limit])
        return {}

    async def _react(self, request, emoji_name):
        assert emoji_name == "eyes"
        message = self._named(request)
        if str(message.id) in self.seen:
            raise Refusal("Reaction already exists.", "REACTION_ALREADY_EXISTS")
        self.seen.append(str(message.id))
        self.react(message, by=ME, name=emoji_name, code="1f440")
        return {}

    def _channel(self, id):
        if id not in self.channels or not self.channels[id].readable:
            raise Refusal("Invalid channel ID")
        return self.channels[id]

    async def _visibility(self, request):
        return {"stream": _CHANNEL | self._channel(int(request.match_info["stream_id"])).wire()}

    async def _member(self, request):
        group, user = map(int, request.match_info.values())
        if self.feature_level < 500:
            raise Refusal("This endpoint does not accept bot requests.")
        if group not in self.groups:
            raise Refusal("Invalid user group")
        return {"is_user_group_member": self.is_in_group(user, group)}

    async def _upload(self, _, filename):
        name, data = filename
        path = self.upload(re.sub(r"[^\w.]", "-", name), data)
        return {"uri": path, "url": path, "filename": name}

    async def _link(self, request):
        if (path := request.path.removeprefix("/api/v1")) not in self.uploads:
            raise web.HTTPNotFound(text="<p>This file does not exist.</p>")
        return {"url": f"/user_uploads/temporary{path}"}

    async def _download(self, request):
        assert "Authorization" not in request.headers
        return web.Response(body=self.uploads[request.match_info["path"]])
