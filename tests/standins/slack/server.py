"""The workspace, and the HTTP side of it: tokens, scopes, faults and files."""

import mimetypes
import traceback
from itertools import count

from aiohttp import web

from tests.standins.server import Record, Server
from tests.standins.slack import spec
from tests.standins.slack.channels import BOT, MEMBER, TEAM, Channel, Timestamps
from tests.standins.slack.methods import SCOPE_OF, Methods
from tests.standins.slack.posts import Refusal
from tests.standins.slack.sockets import Sockets

GROUP = "S0ENGINEER"

_SCOPES = {
    *(
        f"{kind}:{to}"
        for kind in ("channels", "groups", "im", "mpim")
        for to in ("history", "read")
    ),
    *("files:read", "reactions:read", *SCOPE_OF.values()),
}
_instances = count(1)


class Slack(Server):
    ticket = "ticket=for-one-socket"

    def __init__(self):
        super().__init__()
        number = next(_instances)
        self.token, self.app_token = f"xoxb-stand-in-{number}", f"xapp-stand-in-{number}"
        self.scopes = set(_SCOPES)
        self.groups = {GROUP: [MEMBER]}
        self.channels, self.files = {}, {}
        self.posts, self.seen, self.calls = Record(), Record(), Record()
        self.on_post = lambda post: None
        self.faults = []
        self.retry_after = 30
        self.sockets = Sockets()
        self.timestamps = Timestamps()
        self._violations = []
        self._methods = Methods(self)
        self.app.router.add_route("*", "/api/{method}", self._call)
        self.app.router.add_get("/link", self.sockets.serve)
        self.app.router.add_post("/upload/{id}", self._upload)
        self.app.router.add_get("/files-pri/{id}", self._download)

    async def __aexit__(self, *exception):
        await super().__aexit__(*exception)
        assert not self._violations, self._violations

    def room(self, *, token=None, app_token=None):
        return (
            f'platform = "slack"\ntoken = "{token or self.token}"\n'
            f'app_token = "{app_token or self.app_token}"\napi_url = "{self.origin}/api/"\n'
        )

    def toml(self, *, allow="everyone", **tokens):
        terms = f'allow = "{allow}"\npace = false\nruns_per_hour = 1000\n'
        return f"[rooms.team]\n{self.room(**tokens)}{terms}"

    def channel(self, type="group", **flags):
        id = f"{'D' if type == 'im' else 'C'}{len(self.channels) + 1:09}"
        self.channels[id] = Channel(self, id, type, **flags)
        return self.channels[id]

    def direct(self, user=MEMBER):
        existing = (c for c in self.channels.values() if c.flags.get("user") == user)
        return next(existing, None) or self.channel("im", user=user)

    async def posted(self, text):
        return await self.posts.first(lambda post: text in post.text)

    def fail(self, methods, fault, *, times=1, channel=None):
        """`fault` is rate_limit, server_error, dropped, or the name of one of Slack's errors."""
        self.faults += [(methods.split(), fault, channel)] * times

    def emit(self, event, **options):
        callback = {
            "type": "event_callback",
            "token": "deprecated",
            "team_id": TEAM,
            "api_app_id": "A0SUMMONS1",
            "event": event,
            "event_id": f"Ev{self.timestamps.next()}",
            "event_time": int(float(event["event_ts"])),
            "authed_users": [BOT],
        }
        self._violations += spec.event_faults(callback)
        return self.sockets.send("events_api", callback, **options)

    def keep_file(self, name, data):
        self.files[id := f"F{len(self.files) + 1:09}"] = (name, data)
        return self.file_object(id)

    def file_object(self, id):
        name, data = self.files[id]
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        url = f"{self.origin}/files-pri/{id}"
        return {"id": id, "name": name, "size": len(data), "mimetype": kind, "url_private": url}

    async def _call(self, request):
        method = request.match_info["method"]
        arguments = {**request.query, **(await request.json() if request.body_exists else {})}
        self.calls.append(method)
        self._violations += spec.request_faults(method, arguments)
        fault = self._take_fault(method, arguments.get("channel"))
        if fault == "rate_limit":
            wait = {"Retry-After": str(self.retry_after)}
            return web.json_response(Refusal("ratelimited").body, status=429, headers=wait)
        if fault == "server_error":
            return web.Response(status=502, text="<h1>Bad gateway</h1>", content_type="text/html")
        try:
            if fault not in (None, "dropped"):
                raise Refusal(fault)
            body = self._run(request, method, arguments)
        except Refusal as refusal:
            body = refusal.body
        if fault == "dropped":
            request.transport.abort()
        return web.json_response(body, headers={"x-oauth-scopes": ",".join(self.scopes)})

    def _run(self, request, method, arguments):
        token = self.app_token if method == "apps.connections.open" else self.token
        if request.headers.get("Authorization") != f"Bearer {token}":
            raise Refusal("invalid_auth")
        if method in SCOPE_OF and SCOPE_OF[method] not in self.scopes:
            raise Refusal("missing_scope", needed=SCOPE_OF[method])
        try:
            result = {"ok": True} | getattr(self._methods, method.replace(".", "_"))(**arguments)
        except (AssertionError, AttributeError, LookupError, TypeError):
            self._violations.append(traceback.format_exc())
            raise Refusal("invalid_arguments") from None
        self._violations += spec.result_faults(method, result)
        return result

    def _take_fault(self, method, channel):
        for entry in self.faults:
            if method in entry[0] and entry[2] in (None, channel):
                self.faults.remove(entry)
                return entry[1]
        return None

    async def _upload(self, request):
        id = request.match_info["id"]
        self.files[id] = (self.files[id][0], data := await request.read())
        return web.Response(text=f"OK - {len(data)}")

    async def _download(self, request):
        self.calls.append("download")
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return web.Response(text="<h1>Sign in</h1>", content_type="text/html")
        return web.Response(body=self.files[request.match_info["id"]][1])
