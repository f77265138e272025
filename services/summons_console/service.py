"""The front page, and the page that a run's opening and closing lines link to."""

import asyncio
from typing import Annotated

from litestar import Response, get
from litestar.params import FromPath, QueryParameter

from summons_console.admin import is_admin
from summons_pages.pages import AnyRequest, Pages
from summons_service.runtime import Runtime
from summons_service.service import Service
from summons_store import run_pages

_PAGE_ENTRIES = 100
_ABOUT = (
    "This server puts AI agents in a team's chat. To talk to one, mention the bot there, "
    "or ask whoever runs this server for a chat link."
)

Cursor = Annotated[int, QueryParameter(ge=0, le=2**53)]


def create(runtime: Runtime) -> Service:
    pages = Pages("summons_console")
    admin_token = runtime.deployment.admin_token

    @get("/")
    async def front(request: AnyRequest) -> Response[str]:
        return pages.notice(request, 200, "Summons", _ABOUT)

    @get("/runs/{id:str}")
    async def run(request: AnyRequest, id: FromPath[str], after: Cursor = 0) -> Response[str]:
        facts = await run_pages.facts(runtime.store, id) if id.isalnum() else None
        if facts is None:
            return pages.notice(request, 404, "No such run", "Check that the link is complete.")
        admin = is_admin(request.headers.get("authorization", ""), admin_token)
        if admin_token and not admin and "sign-in" in request.query_params:
            return challenge(request)
        said = await run_pages.said(runtime.store, id, after, _PAGE_ENTRIES + 1) if admin else []
        # In a thread, since the template renders the posts' Markdown.
        return await asyncio.to_thread(
            pages.page,
            request,
            "run.html",
            run=facts,
            admin=admin,
            can_sign_in=bool(admin_token),
            said=said[:_PAGE_ENTRIES],
            more=len(said) > _PAGE_ENTRIES,
            redact=runtime.settings.redact,
        )

    def challenge(request: AnyRequest) -> Response[str]:
        how = "Reload, and give the admin token as the password, with any user name."
        response = pages.notice(request, 401, "Sign in", how)
        response.set_header("WWW-Authenticate", 'Basic realm="Summons", charset="UTF-8"')
        return response

    return Service(routes=[pages.router([front, run])])
