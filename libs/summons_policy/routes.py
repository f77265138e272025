"""Route rules: the first whose terms all match decides."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import chain
from typing import NamedTuple

from summons_core.chat import Address
from summons_core.resources import Route

KEYS = ("platform", "room", "chat_jid", "sender", "verb")

Terms = tuple[tuple[str, str], ...]
Facts = Mapping[str, Sequence[str]]  # a chat that has moved has several JIDs

_WILDCARDS = re.compile(r"\[.*\]|[*?]")  # greedy: taking too much for a wildcard is harmless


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


def facts_of(address: Address, sender: str, verb: str, former_jids: Sequence[str] = ()) -> Facts:
    return {
        "platform": [address.platform],
        "room": [address.room],
        "chat_jid": [address.chat, *former_jids],
        "sender": [sender],
        "verb": [verb],
    }


def is_catch_all(route: Route) -> bool:
    return _Rule(parse_match(route.match), route).is_catch_all


class Routes:
    """A route made at run time beats the file's catch-alls, but not one for its chat or sender."""

    def __init__(self, filed: Iterable[Route], made: Iterable[Route] = ()) -> None:
        self._filed = _Index(filed)
        self._made = _Index(made)

    def first(self, facts: Facts) -> Route | None:
        rule = self._filed.first(facts)
        if rule is None or rule.is_catch_all:
            rule = self._made.first(facts) or rule
        return rule.route if rule else None


class _Rule(NamedTuple):
    terms: Terms
    route: Route

    @property
    def is_catch_all(self) -> bool:
        """It spells out the id of neither a chat nor a sender."""
        ids = (glob.rpartition("/")[2] for key, glob in self.terms if key in ("chat_jid", "sender"))
        return all(map(_WILDCARDS.search, ids))

    def literals(self) -> list[tuple[str, str]]:
        """Text that a fact must contain for the rule to match."""
        pieces = ((key, piece) for key, glob in self.terms for piece in _WILDCARDS.split(glob))
        return [(key, piece) for key, piece in pieces if piece]


class _Index:
    """Files each rule under its rarest literal, so that a message meets only the likely rules."""

    def __init__(self, routes: Iterable[Route]) -> None:
        self._rules = [_Rule(parse_match(route.match), route) for route in routes]
        literals = [rule.literals() for rule in self._rules]
        uses = Counter(chain.from_iterable(literals))
        self._by_literal: defaultdict[tuple[str, str] | None, list[int]] = defaultdict(list)
        for number, own in enumerate(literals):
            self._by_literal[min(own, key=uses.__getitem__, default=None)].append(number)
        self._lengths = {(key, len(piece)) for key, piece in filter(None, self._by_literal)}

    def first(self, facts: Facts) -> _Rule | None:
        contained = {
            (key, value[start : start + length])
            for key, length in self._lengths
            for value in facts[key]
            for start in range(len(value) - length + 1)
        }
        likely = [self._by_literal[at] for at in (None, *contained) if at in self._by_literal]
        rules = (self._rules[number] for number in heapq.merge(*likely))
        return next((rule for rule in rules if terms_match(rule.terms, facts)), None)
