"""The hooks daemon."""

from typing import cast

from litestar import asgi
from litestar.exceptions import NotFoundException
from litestar.types import HTTPScope, Receive, Scope, Send

from summons_core.tasks import together
from summons_hooks.ingest import Ingest
from summons_hooks.rejections import Rejections
from summons_hooks.scheduler import keep_schedules
from summons_service.runtime import Runtime
from summons_service.service import Service


def create(runtime: Runtime) -> Service:
    rejections = Rejections(runtime)
    ingest = Ingest(runtime, rejections)

    # Litestar gives an ASGI handler no path parameters; a mount gets the rest of the path.
    @asgi("/hook", is_mount=True, copy_scope=False)
    async def hook(scope: Scope, receive: Receive, send: Send) -> None:
        if not scope["path"].startswith("/"):  # a mount matches by prefix, as in /hooks
            raise NotFoundException
        await ingest.handle(cast(HTTPScope, scope), receive, send)

    return Service(lambda: together(rejections.run(), keep_schedules(runtime)), [hook])
