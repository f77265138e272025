"""A chat link's HTTP interface. docs/web-chat.md describes it."""

from collections import Counter
from collections.abc import AsyncIterator
from typing import Annotated
from urllib.parse import quote

from litestar import Response, Router, get, post
from litestar.exceptions import HTTPException, NotFoundException
from litestar.params import FromPath, HeaderParameter, PathParameter, QueryParameter
from litestar.response import ServerSentEvent, ServerSentEventMessage

from summons_core import limits
from summons_core.chat import File, handle, image_type
from summons_pages.pages import AnyRequest, Pages, path_of
from summons_service.runtime import Runtime
from summons_store import webchat
from summons_webchat.intake import Intake
from summons_webchat.stream import Stream
from summons_webchat.views import PAGE_ENTRIES, views
from summons_webchat.visitors import Visitor, visitor_of

_LAST = 2**53
_UNKNOWN_LINK = "This chat link does not exist, or was removed."

Cursor = Annotated[int, QueryParameter(ge=0, le=_LAST)]
LastEventId = Annotated[int | None, HeaderParameter(name="Last-Event-ID", ge=0, le=_LAST)]
FileId = Annotated[str, PathParameter(pattern="^[0-9a-f]{32}$")]


def chat_routes(runtime: Runtime) -> Router:
    pages = Pages("summons_webchat", "/chat")
    intake = Intake(runtime)
    streams: Counter[str] = Counter()  # open now, by link

    def find(request: AnyRequest) -> Visitor | None:
        return visitor_of(runtime.settings.config, request.path_params["token"], request)

    def admit(request: AnyRequest) -> Visitor:
        if visitor := find(request):
            return visitor
        raise NotFoundException(_UNKNOWN_LINK)

    def recognise(request: AnyRequest) -> Visitor:
        if (visitor := admit(request)).returning:
            return visitor
        raise HTTPException("This chat needs its cookie: allow it, and reload.", status_code=403)

    @get("/{token:str}")
    async def page(request: AnyRequest, token: FromPath[str]) -> Response[str]:
        if not (visitor := find(request)):
            return pages.notice(request, 404, "No chat here", _UNKNOWN_LINK)
        if not path_of(request).endswith("/"):  # the page's relative addresses need the slash
            return Response("", status_code=308, headers={"Location": f"./{quote(token)}/"})
        response = pages.page(request, "chat.html", agent=handle(visitor.agent), limits=limits)
        response.set_header("Set-Cookie", visitor.set_cookie)
        return response

    @post("/{token:str}", status_code=202, request_max_body_size=limits.CHAT_LINK_REQUEST_BYTES)
    async def say(request: AnyRequest) -> Response[dict[str, str]]:
        visitor = admit(request)
        id = await intake.accept(visitor, request)
        return Response({"id": id}, headers={"Set-Cookie": visitor.set_cookie})

    @get("/{token:str}/history")
    async def history(request: AnyRequest, before: Cursor = _LAST) -> dict[str, object]:
        address = recognise(request).address
        entries = await webchat.newest(runtime.store, address, before, PAGE_ENTRIES + 1)
        items = await views(entries[:PAGE_ENTRIES][::-1])
        return {"items": items, "next": items[0].position if len(entries) > len(items) else None}

    @get("/{token:str}/events")
    async def events(
        request: AnyRequest, after: Cursor = 0, last_seen: LastEventId = None
    ) -> ServerSentEvent:
        visitor = recognise(request)
        if streams[visitor.link] >= limits.CHAT_LINK_STREAMS:
            raise HTTPException("This link has too many open pages; try later.", status_code=429)
        return ServerSentEvent(watch(request, visitor, last_seen or after))

    async def watch(
        request: AnyRequest, visitor: Visitor, revision: int
    ) -> AsyncIterator[ServerSentEventMessage]:
        """Until the link is removed or changed."""
        stream = Stream(runtime, visitor.address, revision)
        streams[visitor.link] += 1
        try:
            async for event in stream.events(allowed=lambda: find(request) == visitor):
                yield event
        finally:
            streams[visitor.link] -= 1

    @get("/{token:str}/files/{id:str}")
    async def download(request: AnyRequest, id: FileId) -> Response[bytes]:
        if file := await webchat.file(runtime.store, recognise(request).address, id):
            return _serve(file)
        raise NotFoundException("This conversation has no such file.")

    return pages.router([page, say, history, events, download])


def _serve(file: File) -> Response[bytes]:
    """Only what is a raster image by its bytes is shown: HTML or SVG could run as this site."""
    media_type = image_type(file.data)
    disposition = "inline" if media_type else "attachment"
    headers = {
        "Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(file.name, safe='')}",
        "Cache-Control": "private, max-age=86400",
    }
    return Response(file.data, media_type=media_type or "application/octet-stream", headers=headers)
