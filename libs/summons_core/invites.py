"""An invite's two credentials. Each has a shape of its own, so any text can be cleared of them."""

import re
import secrets

from summons_core.ids import new_id

# No vowels, so that no words pass for a code; and nothing that is easily misread.
_ALPHABET = "BCDFGHJKMNPQRSTVWXZ23456789"
_CODE = re.compile(f"JOIN(?:-[{_ALPHABET}]{{4}}){{3}}", re.IGNORECASE | re.ASCII)
_TOKEN = re.compile("sinv[0-9a-f]{32}")


def new_token() -> str:
    """Stands in the link."""
    return f"sinv{new_id()}"


def new_code() -> str:
    """Carried from the link's page to a direct message."""
    groups = ("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(3))
    return "-".join(["JOIN", *groups])


def find_code(text: str) -> str | None:
    found = _CODE.search(text)
    return found[0].upper() if found else None


def hide_invites(text: str) -> str:
    return _CODE.sub("[secret]", _TOKEN.sub("[secret]", text))
