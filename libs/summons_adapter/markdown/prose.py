"""The parts of a message that are not code: where mentions count, and pings need defusing."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise

from summons_adapter.markdown.blocks import parse

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_CELL = re.compile(r"[^|\r\n]+")
_BACKTICKS = re.compile(r"(?<!\\)(\\*)(`+)")


def outside_code(markdown: str, change: Callable[[str], str]) -> str:
    """Apply `change` to each stretch between fenced blocks and code spans, as CommonMark has them.

    Indented text counts as prose, since most platforms show it so.
    """
    return "".join(text if is_code else change(text) for text, is_code in _stretches(markdown))


def prose(markdown: str) -> str:
    """All that is outside code, to search in."""
    return "\n".join(text for text, is_code in _stretches(markdown) if not is_code)


def _stretches(markdown: str) -> Iterator[tuple[str, bool]]:
    edges = [0, *(edge for span in _code(markdown) for edge in span), len(markdown)]
    for number, (start, end) in enumerate(pairwise(edges)):
        yield markdown[start:end], number % 2 == 1


def _code(markdown: str) -> Iterator[tuple[int, int]]:
    if "`" not in markdown and "~~~" not in markdown:
        return
    offsets = [0, *accumulate(map(len, _LINE.findall(markdown)))]
    for token in parse(markdown):
        if token.nesting or not token.map:
            continue
        start, end = (offsets[line] for line in token.map)
        if token.type == "fence":
            yield start, end
        elif token.type == "inline":
            yield from _code_spans(markdown, start, end)
        elif token.type == "table":
            for cell in _CELL.finditer(markdown, start, end):
                yield from _code_spans(markdown, *cell.span())


def _code_spans(markdown: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    runs = list(_BACKTICKS.finditer(markdown, start, end))
    ends: defaultdict[int, deque[int]] = defaultdict(deque)
    for run in runs:
        ends[len(run[2])].append(run.end())
    for run in runs:
        escaped = len(run[1]) % 2
        closers = ends[len(run[2]) - escaped]
        while closers and closers[0] <= run.end():
            closers.popleft()
        if closers and run.end() > start:
            start = closers[0]
            yield run.start(2) + escaped, start
