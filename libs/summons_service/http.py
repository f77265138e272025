"""The process's one HTTP port: /healthz, /readyz, and its services' routes."""

import asyncio
import socket
from collections.abc import Generator, Sequence
from contextlib import contextmanager

import structlog
import uvicorn
from litestar import Litestar, Request, Response, get
from litestar.datastructures import State
from litestar.exceptions import HTTPException
from litestar.types import ControllerRouterHandler, Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from summons_core import limits
from summons_core.errors import FixSetup, TryAgain
from summons_core.tasks import cancel
from summons_service.runtime import Runtime

log = structlog.get_logger()


def bind(listen: str) -> socket.socket:
    host, _, port = listen.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise FixSetup(f'--listen needs HOST:PORT, such as 127.0.0.1:8080, not "{listen}".')
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), int(port)), family=family, backlog=2048)
    except OSError as error:
        raise FixSetup(
            f"Cannot listen on {listen}: {error.strerror}. Choose another with --listen."
        ) from error


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = "localhost"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def serve_http(
    runtime: Runtime, listener: socket.socket, routes: Sequence[ControllerRouterHandler]
) -> None:
    @get("/healthz")
    async def alive() -> dict[str, bool]:
        return {"alive": True}

    @get("/readyz")
    async def ready() -> Response[dict[str, object]]:
        await runtime.check_servers()  # which also notices a config that was just applied
        redact = runtime.settings.redact
        problems = {part: redact(text) for part, text in runtime.health.now().items()}
        body = {"ready": not problems, "problems": problems}
        return Response(body, status_code=503 if problems else 200)

    app = Litestar(
        [alive, ready, *routes],
        openapi_config=None,
        logging_config=None,
        exception_handlers={TryAgain: _unavailable},
        after_exception=[_log_fault],
    )
    config = uvicorn.Config(
        app,
        http=_Protocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
    )
    server = _Server(config)
    try:
        await server.serve([listener])
    finally:
        # Event streams never end by themselves, so there is nothing to wait for.
        for acceptor in getattr(server, "servers", ()):
            acceptor.close()
        for connection in list(server.server_state.connections):
            connection.transport.close()
        if requests := server.server_state.tasks:
            await asyncio.wait(requests, timeout=1)
            await cancel(requests)


class _Protocol(HttpToolsProtocol):
    """uvicorn's fast parser limits neither the size of a request's head nor the wait for it."""

    _head_bytes: int | None = 0  # None while a body is being read
    _patience: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._patience = self.loop.call_later(limits.HTTP_HEAD_SECONDS, transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._patience.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is None:
            return super().data_received(data)
        # Only as much is parsed as a head may take, in case the head does not end within it.
        room = limits.HTTP_HEAD_BYTES - self._head_bytes
        self._head_bytes += len(data[:room])
        super().data_received(data[:room])
        if self.transport.is_closing():
            return None
        if self._head_bytes == limits.HTTP_HEAD_BYTES:
            return self.send_400_response(f"The headers are over {limits.HTTP_HEAD_BYTES} bytes.")
        if self._head_bytes and self._patience.cancelled():
            self._patience = self.loop.call_later(limits.HTTP_HEAD_SECONDS, self.transport.close)
        return self.data_received(data[room:]) if data[room:] else None

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self._patience.cancel()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        """The process has one signal handler, and it is not the web server's."""
        yield


def _unavailable(_: Request[object, object, State], error: Exception) -> Response[dict[str, str]]:
    log.warning("http.unavailable", error=str(error))
    body = {"detail": "Temporarily unavailable; try again."}
    return Response(body, status_code=503, headers={"Retry-After": "1"})


async def _log_fault(error: Exception, _: Scope) -> None:
    if not isinstance(error, HTTPException | TryAgain):
        log.error("http.failed", exc_info=error)
