"""The link that adds a Discord bot to a server."""

import re

from summons_core.errors import FixSetup
from summons_discord.permissions import invite_url


def link(application: str) -> str:
    # The value is not repeated: a likely mistake is to give the token.
    if not re.fullmatch(r"[0-9]{1,20}", application):
        raise FixSetup(
            "APPLICATION_ID must be the number on the Developer Portal's General Information page."
        )
    return invite_url(application)
