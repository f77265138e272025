"""/mcp. It keeps no session, so any replica can answer any request."""

import asyncio
from collections.abc import Callable
from importlib import import_module

from litestar import asgi
from litestar.datastructures import Headers
from litestar.exceptions import NotAuthorizedException
from litestar.handlers import ASGIRouteHandler
from litestar.types import Receive, Scope, Send

from summons_run.desk import Desk, Office
from summons_run.mcp.tokens import run_of
from summons_service.runtime import Runtime


def endpoint(runtime: Runtime, office: Callable[[], Office]) -> ASGIRouteHandler:
    @asgi("/mcp", copy_scope=False)
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, token = Headers.from_scope(scope).get("authorization", "").partition(" ")
        run = await run_of(runtime, token) if scheme.lower() == "bearer" else None
        if run is None:
            raise NotAuthorizedException(
                "This needs a bearer token from `summons mcp-token` that is still valid.",
                headers={"WWW-Authenticate": "Bearer"},
            )
        # In a thread, since the first import would hold up every chat.
        protocol = await asyncio.to_thread(import_module, "summons_run.mcp.protocol")
        await protocol.serve(Desk(office(), None, run.id), run, scope, receive, send)

    return serve
