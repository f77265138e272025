"""Cuts an answer into signed pieces, each of which fits one message and renders by itself."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile

from summons_adapter.markdown.blocks import Block, Container, blocks
from summons_adapter.markdown.tables import monospace
from summons_core.text import plain

Measure = Callable[[str], int]  # must add up: measure(a + b) == measure(a) + measure(b)

_LEAST_ROOM = 300  # holds the deepest markers and the longest fences, and some text
_SPACES_TRIED = 60

# Paragraphs whose every line starts with a letter, and which hold no table.
_ONLY_PARAGRAPHS = re.compile(r"(?:[^\W\d_][^\r\n|]*+\n*+)++")
_STARTS_BLOCK = re.compile(r"[-+*#]+(?:\s|$)|[-=_*]{3}|>|~~~|```+[^`]*$")
_BACKTICKS = re.compile("`+")
_ENDLESS_BACKTICKS = re.compile("`{16}(?=`)")


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


@dataclass(frozen=True, slots=True)
class Splitter:
    """Cuts between blocks, else between lines, else between words.

    A piece that starts inside something opens it again: the quote, the list item, the fence, the
    table's header. All code comes out between backtick fences, and all headings with hashes.
    """

    limit: int
    measure: Measure = utf16_length  # or `len`, for code points
    tables: bool = True  # False turns them into aligned code blocks
    fits: Callable[[str], bool] | None = None  # any other limit; a piece that fails is cut smaller

    def split(self, markdown: str, signature: str) -> list[str]:
        """Blank text has no pieces."""
        lead = f"**{plain(signature)}:**" if signature else ""
        return list(self._pieces(markdown, lead, self.limit - self.measure(f"{lead}\n\n")))

    def _pieces(self, markdown: str, lead: str, room: int) -> Iterator[str]:
        for body, is_paragraph in self._bodies(markdown, room):
            piece = (" " if is_paragraph else "\n\n").join([lead, body]) if lead else body
            if self.fits is None or room <= _LEAST_ROOM or self.fits(piece):
                yield piece
            else:
                yield from self._pieces(body, lead, max(room // 2, _LEAST_ROOM))

    def _bodies(self, markdown: str, room: int) -> list[tuple[str, bool]]:
        if self.measure(markdown) <= room and _ONLY_PARAGRAPHS.fullmatch(markdown):
            return [(markdown.rstrip(), True)]
        packer = _Packer(room, self.measure)
        for block in blocks(markdown):
            packer.add(monospace(block) if block.kind == "table" and not self.tables else block)
        packer.finish_piece()
        return packer.bodies


class _Packer:
    def __init__(self, room: int, measure: Measure) -> None:
        self.bodies: list[tuple[str, bool]] = []  # and whether each starts with a paragraph
        self._room = room + 1  # every line is counted with a newline, which the last one lacks
        self._measure = measure
        self._lines: list[str] = []
        self._used = 0
        self._starts_with_paragraph = False
        self._open: tuple[Container, ...] = ()

    def add(self, block: Block) -> None:
        head, lines, foot = _frame(block)
        header = lines[: block.header]
        if self._size(block, header) < self._room // 3 and lines[block.header :]:
            head, lines = head + header, lines[block.header :]
        whole = self._size(block, head + lines + foot)
        frame = self._size(block, head + foot)
        free = self._room - self._used - self._size(block, [""] * block.spaced)
        first = frame + self._size(block, lines[:1])
        # A block that cannot be kept whole starts here, if a fair part of it can.
        if whole > free and (whole <= self._room or free < min(first, self._room // 2 + frame)):
            self.finish_piece()
        if block.spaced and self._lines:
            self._write(self._shared(block), "")
        self._fill(block, head, lines, foot)

    def finish_piece(self) -> None:
        if body := "\n".join(self._lines).strip():
            self.bodies.append((body, self._starts_with_paragraph))
        self._lines, self._used, self._open = [], 0, ()

    def _fill(self, block: Block, head: list[str], lines: list[str], foot: list[str]) -> None:
        reserved = self._size(block, [*foot, ""])
        fresh = self._room - reserved - self._size(block, head)

        def write(texts: list[str]) -> None:
            if not self._lines:
                self._starts_with_paragraph = block.kind == "paragraph" and not block.containers
            for text in texts:
                self._write(block.containers, text)

        def turn_over() -> None:
            write(foot)
            self.finish_piece()
            write(head)

        write(head)
        for number, line in enumerate(lines):
            if number and self._measure(line) > self._room - self._used - reserved:
                turn_over()
            start = 0
            while True:
                # Text that lands at the top of a piece must not be taken for a new block.
                resumed = block.kind != "code" and not self._lines and bool(number or start)
                free = min(fresh, self._room - self._used - reserved) - resumed
                end = self._cut(line, start, free)
                write([_as_text(line[start:end]) if resumed else line[start:end]])
                if (start := end) == len(line):
                    break
                turn_over()
        write(foot)

    def _cut(self, line: str, start: int, free: int) -> int:
        """Where the part of `line` that begins at `start` should end."""
        window = line[start : start + free]
        if self._measure(window) > free:
            fitting = bisect_right(range(free), free, key=lambda n: self._measure(window[:n]))
            window = window[: fitting - 1]
        if start + len(window) == len(line):
            return len(line)
        spaces = [space.end() for space in re.finditer(" ", window) if space.end() > free // 4]
        between_markup = (end for end in spaces[:-_SPACES_TRIED:-1] if _is_closed(window[:end]))
        return start + next(between_markup, spaces[-1] if spaces else max(len(window), 1))

    def _shared(self, block: Block) -> tuple[Container, ...]:
        return tuple(takewhile(self._open.__contains__, block.containers))

    def _write(self, containers: tuple[Container, ...], text: str) -> None:
        prefix = "".join(c.indent if c in self._open else c.marker for c in containers)
        self._lines.append(line := prefix + text if text else prefix.rstrip())
        self._used += self._measure(line) + 1
        self._open = containers

    def _size(self, block: Block, lines: list[str]) -> int:
        prefix = sum(len(container.marker) for container in block.containers)
        return sum(prefix + self._measure(line) + 1 for line in lines)


def _frame(block: Block) -> tuple[list[str], list[str], list[str]]:
    """The lines that open a block, its own lines, and those that close it."""
    if block.kind == "heading":
        return [], [f"{block.info} {block.lines[0]}"], []
    if block.kind != "code":
        return [], block.lines, []
    code = _ENDLESS_BACKTICKS.sub("\\g<0>\N{ZERO WIDTH SPACE}", "\n".join(block.lines))
    fence = "`" * max([3, *(len(run) + 1 for run in _BACKTICKS.findall(code))])
    return [fence + block.info], code.split("\n"), [fence]


def _is_closed(text: str) -> bool:
    """No code span, bold text or link's label is left open."""
    return not (text.count("`") % 2 or text.count("**") % 2 or text.rfind("[") > text.rfind("]"))


def _as_text(line: str) -> str:
    line = line.lstrip()
    return f"\\{line}" if _STARTS_BLOCK.match(line) else line
