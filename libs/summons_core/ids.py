"""Identifiers."""

import hashlib
import secrets


def new_id() -> str:
    """An id that cannot be guessed, so it may stand in a link."""
    return secrets.token_hex(16)


def digest(*parts: str) -> str:
    """A stable name for any text, safe in a bus subject, a path or a log."""
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=16).hexdigest()
