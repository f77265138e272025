"""A forge on loopback: scripted REST replies, and real git over HTTP behind a token."""

import asyncio
import base64
import os
import subprocess
from asyncio.subprocess import PIPE

from aiohttp import web


class Forge:
    def __init__(self, root, token):
        self.root, self.token = root, token
        self.replies = {}  # By raw path: status, body, headers.
        self.requests = []
        self.down = False
        self.before_git = None

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _handle(self, request):
        self.requests.append(request)
        if self.down:
            return web.Response(status=503)
        if request.raw_path in self.replies:
            status, body, headers = self.replies[request.raw_path]
            return web.json_response(body, status=status, headers=headers)
        if "/api/" in request.path:
            return web.json_response({"message": "Not Found"}, status=404)
        given = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic "))
        if given.decode().partition(":")[2] != self.token:
            return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        if self.before_git:
            await self.before_git()
        return await self._git(request)

    async def _git(self, request):
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query_string,
            "CONTENT_TYPE": request.content_type,
        }
        backend = await asyncio.create_subprocess_exec(
            "git", "http-backend", stdin=PIPE, stdout=PIPE, env=environment
        )
        head, _, body = (await backend.communicate(await request.read()))[0].partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return web.Response(
            status=int(headers.pop("Status", "200")[:3]), headers=headers, body=body
        )


class Upstream:
    """A repository that a team pushes to."""

    def __init__(self, path, branch="main"):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", f"--initial-branch={branch}")

    def git(self, *arguments):
        identity = ("-c", "user.name=Member", "-c", "user.email=member@example.com")
        environment = {"PATH": os.environ["PATH"]}
        command = ["git", *identity, "-C", self.path, *arguments]
        return subprocess.check_output(command, env=environment, text=True).strip()

    def commit(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--message", f"Change {len(files)} files")
        return self.git("rev-parse", "HEAD")
