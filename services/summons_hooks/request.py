"""A webhook request, and the ways to turn one away."""

from msgspec import Struct


class Request(Struct, frozen=True):
    headers: dict[bytes, bytes]  # names in lowercase
    body: bytearray

    def header(self, name: str) -> str:
        return self.headers.get(name.lower().encode(), b"").decode("latin-1")


class Refusal(Exception):
    """Its reason goes to the sender and to the delivery log, so it quotes nothing that was sent."""

    def __init__(self, status: int, reason: str, *headers: tuple[bytes, bytes]) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
        self.headers = headers


def malformed(reason: str) -> Refusal:
    return Refusal(400, reason)


def unverified(reason: str) -> Refusal:
    return Refusal(401, reason)


def too_large(limit: int, unit: str) -> Refusal:
    return Refusal(413, f"The body is over the limit of {limit:,} {unit}.")


def unavailable(reason: str, *headers: tuple[bytes, bytes]) -> Refusal:
    """Also for overload, since several senders never retry a 429."""
    return Refusal(503, reason, (b"retry-after", b"1"), *headers)
