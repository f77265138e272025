"""A response's `match`: terms on the event and the labels, all of which must hold."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from summons_hooks.senders.sender import Alert
from summons_policy.routes import glob_matches

_TERM = re.compile(r"([\w./-]+)(!?=)([^=~].*)", re.DOTALL)
_JOINED_BY_COMMA = re.compile(r",(?:[\w./-]+!?=|$)")


class Term(NamedTuple):
    key: str
    wanted: bool
    globs: list[str]


def parse_match(text: str) -> list[Term]:
    """Raises ValueError, saying what is wrong."""
    try:
        words = shlex.split(text)
    except ValueError:
        raise ValueError("a quotation mark or a backslash is left open") from None
    terms = []
    for number, word in enumerate(words, 1):
        found = _TERM.fullmatch(word)
        if found is None:
            raise ValueError(f"term {number} is not key=pattern or key!=pattern")
        if _JOINED_BY_COMMA.search(found[3]):
            raise ValueError(f"term {number} has a comma; put only spaces between terms")
        terms.append(Term(found[1], found[2] == "=", found[3].split("|")))
    return terms


def lets_through(terms: Sequence[Term], alert: Alert) -> bool:
    """A group passes if any one of its members does."""
    if not terms:
        return alert.wanted_by_default
    return any(
        all(_holds(term, _values(term.key, alert, member)) for term in terms)
        for member in alert.members or [{}]
    )


def _values(key: str, alert: Alert, member: dict[str, str]) -> Sequence[str]:
    label = member.get(key) or alert.labels.get(key, "")
    if key == "event":
        return alert.event, alert.event.partition(".")[0], label
    return (*alert.tags, label) if key == "tag" else (label,)


def _holds(term: Term, values: Sequence[str]) -> bool:
    found = any(value and glob_matches(glob, value) for glob in term.globs for value in values)
    return found == term.wanted
