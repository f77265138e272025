"""Route rules: the first whose terms all match decides."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from summons_core.resources import Route

KEYS = ("platform", "room", "chat_jid", "sender", "verb")

Terms = tuple[tuple[str, str], ...]
Facts = Mapping[str, Sequence[str]]  # a chat that has moved has several JIDs


def parse_match(text: str) -> Terms:
    """Raises ValueError, naming the term."""
    terms = []
    for term in text.split():
        key, equals, glob = term.partition("=")
        if not equals:
            raise ValueError(f'"{term}" is not of the form key=pattern')
        if key not in KEYS:
            raise ValueError(f'"{key}" is not one of {", ".join(KEYS)}')
        terms.append((key, glob))
    return tuple(terms)


def glob_matches(glob: str, value: str) -> bool:
    """`*` stops at a slash, but on its own it matches anything that is not empty."""
    if glob == "*":
        return bool(value)
    patterns, segments = glob.split("/"), value.split("/")
    return len(patterns) == len(segments) and all(map(fnmatchcase, segments, patterns))


def terms_match(terms: Terms, facts: Facts) -> bool:
    return all(any(glob_matches(glob, value) for value in facts[key]) for key, glob in terms)


class Routes:
    def __init__(self, routes: Iterable[Route]) -> None:
        self._rules = [(parse_match(route.match), route) for route in routes]

    def first(self, facts: Facts) -> Route | None:
        return next((route for terms, route in self._rules if terms_match(terms, facts)), None)
