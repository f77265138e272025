"""Credentials, kept out of text by their type."""

from collections.abc import Iterable
from dataclasses import dataclass

from summons_core.invites import hide_invites

# Shorter values are placeholders such as "x" or "ollama"; hiding them would mangle ordinary text.
_SHORTEST_HIDDEN = 8


class Secret:
    """Prints as `[secret]`, and no encoder takes it unless told how."""

    __slots__ = ("_value",)

    def __init__(self, value: str) -> None:
        self._value = value

    def reveal(self) -> str:
        return self._value

    def __repr__(self) -> str:
        return "[secret]"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and self._value == other._value

    def __hash__(self) -> int:
        return hash(self._value)


@dataclass(frozen=True, slots=True)
class Redactor:
    """Removes known secrets and invites from text on its way to a model, a post or a log."""

    _values: tuple[str, ...] = ()

    @classmethod
    def of(cls, secrets: Iterable[Secret]) -> "Redactor":
        values = {secret.reveal() for secret in secrets}
        hidden = (value for value in values if len(value) >= _SHORTEST_HIDDEN)
        return cls(tuple(sorted(hidden, key=len, reverse=True)))

    def __call__(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, "[secret]")
        return hide_invites(text)

    def finds(self, data: bytes) -> bool:
        return any(value.encode() in data for value in self._values)
