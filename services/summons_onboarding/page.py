"""/invite/<token>. Only a POST makes a code, and only a code sent in chat spends a use."""

from datetime import timedelta

from litestar import Response, Router, route
from litestar.params import FromPath

from summons_core import limits
from summons_core.chat import handle
from summons_core.errors import Conflict
from summons_core.ids import digest
from summons_core.invites import new_code
from summons_core.text import duration
from summons_pages.pages import AnyRequest, Pages
from summons_service.runtime import Runtime
from summons_store import invites
from summons_store.invites import Invite

_CODE_LIFE = timedelta(minutes=limits.INVITE_CODE_MINUTES)
_REMEMBERED = timedelta(days=1)  # until then an expired code is told apart from a wrong one


def invite_pages(runtime: Runtime) -> Router:
    pages = Pages("summons_onboarding", "/invite")

    @route("/{token:str}", http_method=["GET", "POST"], status_code=200)
    async def invitation(request: AnyRequest, token: FromPath[str]) -> Response[str]:
        invite = await invites.by_token(runtime.store, digest(token))
        if invite is None:
            return pages.notice(request, 404, "No such invite", "Check that the link is complete.")
        if closed := invite.why_closed(runtime.clock.now()):
            advice = "Ask whoever sent it to you for a new one."
            return pages.notice(request, 410, f"This invite is {closed}", advice)
        try:
            code = await _issue_code(runtime, invite) if request.method == "POST" else ""
        except Conflict:
            advice = f"Use a code that you already have, or try again in {duration(_CODE_LIFE)}."
            return pages.notice(request, 429, "Too many codes", advice)
        return pages.page(
            request,
            "invite.html",
            agent=handle(invite.folder),
            bot=invite.bot,
            expires_at=invite.expires_at,
            code=code,
            code_life=duration(_CODE_LIFE),
        )

    return pages.router([invitation])


async def _issue_code(runtime: Runtime, invite: Invite) -> str:
    code, now = new_code(), runtime.clock.now()
    most = invite.uses - invite.used + limits.INVITE_SPARE_CODES
    await runtime.commit(
        None,
        invites.add_code(invite.id, digest(code), now, now + _CODE_LIFE, most),
        invites.forget_codes(invite.id, now - _REMEMBERED),
    )
    return code
