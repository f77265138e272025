"""Proofs that a request came from whoever holds the secret, checked on the raw bytes."""

import hmac
from base64 import b64decode, b64encode
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from summons_core import limits
from summons_core.resources import Response
from summons_hooks.request import Request, unverified


def secret_of(response: Response) -> bytes:
    assert response.secret, "the configuration is checked"
    return response.secret.reveal().encode()


def signature(key: bytes, request: Request, preamble: str = "") -> bytes:
    mac = hmac.new(key, preamble.encode("latin-1"), "sha256")
    mac.update(request.body)
    return mac.digest()


def require_among(expected: str, offered: Iterable[str], header: str) -> None:
    """Several are offered while a secret is being rotated."""
    wanted = expected.encode()
    if not any(hmac.compare_digest(wanted, one.strip().encode()) for one in offered):
        raise unverified(f"{header} is missing, or was not made with this response's secret.")


def require_recent(timestamp: str, now: datetime) -> None:
    most = limits.HOOK_SIGNATURE_SECONDS
    with suppress(ValueError):
        if abs(float(timestamp) - now.timestamp()) <= most:
            return
    raise unverified(f"The signed time is missing, or more than {most} seconds from ours.")


def bearer(request: Request, response: Response, _: datetime) -> None:
    """For tools that cannot sign. The secret also counts as the password of any basic user."""
    scheme, _space, credentials = request.header("authorization").partition(" ")
    offered = b""
    if scheme.lower() == "bearer":
        offered = credentials.strip().encode("latin-1")
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            offered = b64decode(credentials).partition(b":")[2]
    if not hmac.compare_digest(secret_of(response), offered):
        raise unverified("Authorization is missing, or does not hold this response's secret.")


def signed_body(
    request: Request, response: Response, now: datetime, *, header: str, prefix: str = ""
) -> None:
    """One signature in one header. With a timestamp header it covers `<timestamp>:<body>`."""
    verify = response.verify
    timestamp = request.header(verify.timestamp_header) if verify.timestamp_header else None
    mac = signature(secret_of(response), request, "" if timestamp is None else f"{timestamp}:")
    encoded = mac.hex() if verify.encoding == "hex" else b64encode(mac).decode()
    require_among(prefix + encoded, [request.header(header)], header)
    if timestamp is not None:
        require_recent(timestamp, now)


def standard_key(response: Response) -> bytes:
    """Raises ValueError. Padding may have been left off."""
    encoded = secret_of(response).removeprefix(b"whsec_").rstrip(b"=")
    return b64decode(encoded + b"=" * (-len(encoded) % 4), validate=True)


def standard_header(request: Request, name: str) -> str:
    return request.header(f"webhook-{name}") or request.header(f"svix-{name}")


def standard_webhooks(request: Request, response: Response, now: datetime) -> None:
    id, timestamp = standard_header(request, "id"), standard_header(request, "timestamp")
    mac = signature(standard_key(response), request, f"{id}.{timestamp}.")
    offered = standard_header(request, "signature").split()
    require_among(f"v1,{b64encode(mac).decode()}", offered, "webhook-signature")
    require_recent(timestamp, now)
