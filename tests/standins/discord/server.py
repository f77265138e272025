"""Serves the REST calls, the gateway and attachments, and spoils calls on request."""

import json
from dataclasses import dataclass, field
from functools import partial

from aiohttp import web

from tests.standins.discord import spec, world
from tests.standins.discord.gateway import Gateway
from tests.standins.discord.rest import ROUTES, Refusal, Rest
from tests.standins.server import Record, Server


@dataclass
class Call:
    operation: str
    path: dict
    query: dict
    body: dict | None = None
    files: list = field(default_factory=list)


class Discord(Server):
    interaction_token = "token-of-an-interaction"

    def __init__(self):
        """Checking against the spec is slow, so a benchmark leaves it out."""
        super().__init__()
        self.token = f"token.of-bot.{world.new_id()}"
        self.guilds, self.channels, self.attachments = {}, {}, {}
        self.calls, self.answered = Record(), Record()
        self.faults = []
        self.retry_after = 30
        self.headers = {}  # by operation, added to its answers
        self.on_post = lambda channel, message, request: None
        self.on_reaction = lambda message, emoji: None
        self.violations = []
        self.gateway, self.rest = Gateway(self), Rest(self)
        self._check_spec = spec.FILE.exists()
        for operation, (method, path, _) in ROUTES.items():
            self.app.router.add_route(method, f"/api/v10{path}", partial(self._serve, operation))
        self.app.router.add_get("/gateway", self.gateway.serve)
        self.app.router.add_get("/attachments/{id}", self._download)
        self.app.router.add_route("*", "/{anything:.*}", self._stray)

    async def __aexit__(self, *exception):
        self.gateway.drop()
        await super().__aexit__(*exception)
        assert not self.violations, self.violations

    @property
    def gateway_url(self):
        return f"{self.origin.replace('http', 'ws')}/gateway"

    def room(self, guild, token=None):
        return (
            f'platform = "discord"\ntoken = "{token or self.token}"\nguild = "{guild.id}"\n'
            f'api_url = "{self.origin}/api/v10"\ngateway_url = "{self.gateway_url}"\n'
        )

    def guild(self):
        guild = world.Guild(self)
        self.guilds[guild.id] = guild
        return guild

    def direct(self, user):
        chats = (chat for chat in self.channels.values() if chat.type == world.DIRECT)
        known = next((chat for chat in chats if chat.owner is user), None)
        return known or world.Channel(self, world.DIRECT, owner=user)

    def attach(self, name, media_type, data):
        self.attachments[id := world.new_id()] = data
        url = f"{self.origin}/attachments/{id}?hm=signature"
        described = {"id": id, "filename": name.replace(" ", "_"), "content_type": media_type}
        return described | {"size": len(data), "url": url, "proxy_url": url}

    def fail(self, operation, fault, *, times=1, channel=None):
        """`channel` narrows it to that channel and its threads."""
        self.faults += [(operation, fault, channel)] * times

    def count(self, operation):
        return sum(call.operation == operation for call in self.calls)

    def check_payload(self, schema, payload):
        if self._check_spec:
            self.violations += spec.payload_faults(schema, payload)

    async def _serve(self, operation, request):
        call = await _read(operation, request)
        method, path, status = ROUTES[operation]
        if request.headers.get("Authorization") != f"Bot {self.token}":
            return _json(401, {"code": 0, "message": "401: Unauthorized"})
        if not request.headers.get("User-Agent", "").startswith("DiscordBot ("):
            self.violations.append(f"{operation} came without a bot's User-Agent")
        if self._check_spec:
            self.violations += spec.request_faults(method, path, call)
        self.calls.append(call)
        fault = self._take_fault(call)
        if fault == "server_error":
            return web.Response(status=502, text="Bad Gateway")
        if fault == "unserved":
            return _json(404, {"code": 0, "message": "404: Not Found"})
        if fault == "rate_limit":
            body = {"message": "You are being rate limited.", "global": False}
            return _json(429, body | {"retry_after": self.retry_after}, {"Via": "1.1 proxy"})
        try:
            result = getattr(self.rest, operation)(call)
        except Refusal as refusal:
            return _json(refusal.status, refusal.body)
        if self._check_spec and result is not None:
            self.violations += spec.result_faults(method, path, status, result)
        if fault == "dropped":
            request.transport.abort()
        return _json(status, result, self.headers.get(operation))

    def _take_fault(self, call):
        place = self.channels.get(call.path.get("channel_id"))
        for entry in self.faults:
            operation, fault, channel = entry
            if operation == call.operation and channel in (None, place, place and place.parent):
                self.faults.remove(entry)
                return fault
        return None

    async def _download(self, request):
        if "Authorization" in request.headers:
            self.violations.append("the token went to the host of attachments")
        return web.Response(body=self.attachments[request.match_info["id"]])

    async def _stray(self, request):
        self.violations.append(f"there is no {request.method} {request.path}")
        raise web.HTTPNotFound


async def _read(operation, request):
    call = Call(operation, dict(request.match_info), dict(request.query))
    if request.content_type == "multipart/form-data":
        form = await request.post()
        call.body = json.loads(form["payload_json"])
        for attachment in call.body["attachments"]:
            attachment["id"] = str(attachment["id"])  # discord.py numbers them, unlike the spec
            with form[f"files[{attachment['id']}]"].file as file:
                call.files.append((attachment["filename"], "application/octet-stream", file.read()))
    elif request.content_type == "application/json":
        call.body = await request.json()
    return call


def _json(status, value, headers=None):
    body = None if value is None else json.dumps(value).encode()
    return web.Response(status=status, body=body, content_type="application/json", headers=headers)
