"""Who is asking: the token names a link, and the cookie one of its visitors."""

import hmac
import re
from dataclasses import dataclass

from summons_core.chat import Address, Sender
from summons_core.ids import digest, new_id
from summons_core.resources import Config
from summons_pages.pages import AnyRequest

PLATFORM = "web"

_COOKIE = "summons_visitor"
_COOKIE_VALUE = re.compile("[0-9a-f]{32}")
_COOKIE_SECONDS = 365 * 24 * 3600


@dataclass(frozen=True, slots=True)
class Visitor:
    link: str
    agent: str
    address: Address
    returning: bool
    set_cookie: str

    @property
    def sender(self) -> Sender:
        return Sender(f"{PLATFORM}:visitor/{self.address.thread[:16]}", "Visitor")


def visitor_of(config: Config, token: str, request: AnyRequest) -> Visitor | None:
    """None if no link has this token."""
    for name, link in config.chat_links.items():
        if link.token and hmac.compare_digest(link.token.reveal().encode(), token.encode()):
            cookie = request.cookies.get(_COOKIE, "")
            returning = bool(_COOKIE_VALUE.fullmatch(cookie))
            cookie = cookie if returning else new_id()
            address = Address(PLATFORM, "", f"{PLATFORM}:{link.agent}", digest(name, cookie))
            return Visitor(name, link.agent, address, returning, _set_cookie(cookie, request))
    return None


def _set_cookie(value: str, request: AnyRequest) -> str:
    # With no Path it belongs to the link as the browser sees it, whatever a proxy puts in front.
    # SameSite=Strict would make a new visitor of whoever follows the link from another site.
    header = f"{_COOKIE}={value}; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Lax"
    return f"{header}; Secure" if request.headers.get("x-forwarded-proto") == "https" else header
