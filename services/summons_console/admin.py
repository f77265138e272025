"""Recognises the admin's token on a request."""

import base64
import binascii
import hmac


def is_admin(authorization: str, admin_token: str | None) -> bool:
    """The token is a bearer token or, so that a browser can sign in, a Basic password."""
    scheme, _, credentials = authorization.partition(" ")
    given = credentials.encode("latin-1")
    if scheme.lower() == "basic":
        try:
            given = base64.b64decode(given).partition(b":")[2]
        except binascii.Error:
            return False
    elif scheme.lower() != "bearer":
        return False
    return bool(admin_token and hmac.compare_digest(given, admin_token.encode()))
