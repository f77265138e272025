"""A parsed body, read without trusting its shape."""

from codecs import BOM_UTF8
from collections.abc import Callable
from urllib.parse import parse_qsl

import msgspec

from summons_core import limits
from summons_hooks.request import Refusal, Request, malformed, too_large

_FORM = "application/x-www-form-urlencoded"
_FORM_FIELDS = 100


class Document:
    """Whatever is missing, null or of another type than expected reads as empty."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def at(self, *path: str | int) -> "Document":
        return Document(self._find(path))

    def text(self, *path: str | int) -> str:
        return _as_text(self._find(path))

    def each(self, *path: str | int) -> list["Document"]:
        found = self._find(path)
        return list(map(Document, found)) if isinstance(found, list) else []

    def table(self, *path: str | int) -> dict[str, str]:
        found = self._find(path)
        return {k: _as_text(v) for k, v in found.items()} if isinstance(found, dict) else {}

    def without(self, drops: Callable[[str], object]) -> object:
        """A copy that lacks the fields whose names `drops` picks, at any depth."""
        return _without(self.value, drops, limits.HOOK_BODY_DEPTH)

    def _find(self, path: tuple[str | int, ...]) -> object:
        value = self.value
        for step in path:
            if isinstance(value, dict):
                value = value.get(str(step))
            elif isinstance(value, list) and isinstance(step, int) and step < len(value):
                value = value[step]
            else:
                return None
        return value


def from_json(data: bytes | bytearray) -> Document:
    _limit_values(data, b",", b"[", b"{")
    start = len(BOM_UTF8) if data.startswith(BOM_UTF8) else 0
    try:
        return Document(msgspec.json.decode(memoryview(data)[start:]))
    except RecursionError:
        raise _too_deep() from None
    except (msgspec.DecodeError, UnicodeError):
        raise malformed("The body is not valid JSON.") from None


def form_of(request: Request) -> dict[str, str] | None:
    """None if it is no form. curl labels JSON as a form unless told otherwise."""
    if not request.header("content-type").startswith(_FORM) or request.body.startswith(b"{"):
        return None
    _limit_values(request.body, b"%")
    try:
        return dict(parse_qsl(request.body.decode(), max_num_fields=_FORM_FIELDS))
    except ValueError:
        raise malformed("The body is not a valid form.") from None


def _limit_values(data: bytes | bytearray, *marks: bytes) -> None:
    """Two bytes can become an object of a hundred, so size alone does not bound memory."""
    most = limits.HOOK_BODY_VALUES
    if len(data) > most and sum(map(data.count, marks)) > most:
        raise too_large(most, "values")


def _too_deep() -> Refusal:
    return malformed(f"The body is nested more than {limits.HOOK_BODY_DEPTH} deep.")


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return str(value).lower() if isinstance(value, int | float) else ""


def _without(value: object, drops: Callable[[str], object], depth: int) -> object:
    if depth == 0 and isinstance(value, dict | list):
        raise _too_deep()
    if isinstance(value, dict):
        return {
            name: item if isinstance(item, str) else _without(item, drops, depth - 1)
            for name, item in value.items()
            if not drops(name)
        }
    if isinstance(value, list):
        # Sentry gives headers and cookies as [name, value] pairs.
        if len(value) == 2 and isinstance(value[0], str) and drops(value[0]):
            return value[:1]
        return [_without(item, drops, depth - 1) for item in value]
    return value
