"""Tables, for platforms that have none."""

import re
import unicodedata
from dataclasses import replace
from itertools import zip_longest

from summons_adapter.markdown.blocks import Block
from summons_adapter.markdown.inline import unformatted

_WIDEST = 40  # a longer cell pushes its own row out of line, instead of padding all the others
_PIPE = re.compile(r"(?<!\\)\|")


def monospace(table: Block) -> Block:
    """A code block with the table's columns aligned."""
    header, rule, *body = map(_cells, table.lines)
    rows = [[unformatted(cell) for cell in row] for row in (header, *body)]
    widths = [1] * max(map(len, rows))
    for row in rows:
        for column, cell in enumerate(row):
            widths[column] = max(widths[column], min(_width(cell), _WIDEST))
    rows.insert(1, ["-" * width for width in widths])
    flush_right = [mark.endswith(":") and not mark.startswith(":") for mark in rule]

    def line(row: list[str]) -> str:
        columns = zip_longest(row, widths[: len(row)], flush_right[: len(row)])
        return "  ".join(_pad(*column) for column in columns).rstrip()

    return replace(table, kind="code", lines=[line(row) for row in rows])


def _cells(row: str) -> list[str]:
    cells = _PIPE.split(row.strip().removeprefix("|"))
    return [cell.strip().replace("\\|", "|") for cell in (cells if cells[-1] else cells[:-1])]


def _pad(cell: str, width: int, flush_right: bool) -> str:
    padding = " " * (width - _width(cell))
    return padding + cell if flush_right else cell + padding


def _width(text: str) -> int:
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)
