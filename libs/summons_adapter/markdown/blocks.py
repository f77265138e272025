"""Markdown as a flat list of blocks, each knowing the quotes and list items around it.

Nothing that was written is dropped: HTML and link definitions stay text, a table keeps its
surplus cells, and what is nested too deeply becomes a paragraph.
"""

from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

_DEEPEST = 14  # markdown-it drops whatever lies below level 20; a list takes two levels
_LONGEST_INFO = 40

QUOTE = "> "


@dataclass(frozen=True, slots=True, eq=False)
class Container:
    """One quote or list item. Two with the same marker are still two."""

    marker: str  # QUOTE, or such as "- " and "12. "

    @property
    def indent(self) -> str:
        return QUOTE if self.marker == QUOTE else " " * len(self.marker)


@dataclass(frozen=True, slots=True)
class Block:
    kind: Literal["paragraph", "heading", "code", "table", "rule"]
    lines: list[str]  # without the containers' markers, a heading's hashes or the fences
    containers: tuple[Container, ...]  # outermost first
    spaced: bool  # a blank line comes before it
    info: str = ""  # a heading's hashes, or a code block's language
    header: int = 0  # how many of the lines are a table's header


def blocks(markdown: str) -> list[Block]:
    found: list[Block] = []
    containers: list[Container] = []
    tokens, last_line = parse(markdown), 0
    for number, token in enumerate(tokens):
        previous = tokens[number - 1]
        if token.type == "blockquote_open":
            containers.append(Container(QUOTE))
        elif token.type == "list_item_open":
            containers.append(Container(f"{token.info}{token.markup} "))
        elif token.type in ("blockquote_close", "list_item_close"):
            if previous.nesting == 1 and previous.map:  # empty, as in the answer "42."
                found.append(Block("paragraph", [""], (*containers,), previous.map[0] > last_line))
                last_line = previous.map[0] + 1
            containers.pop()
        elif token.nesting == 0 and token.map:
            # Not every dialect sees a table or a rule that touches its neighbour.
            apart = token.type in ("table", "hr") or (bool(found) and found[-1].kind == "table")
            found.append(_block(token, previous, (*containers,), apart or token.map[0] > last_line))
            last_line = token.map[1]
    return found


def parse(markdown: str) -> list[Token]:
    """Block tokens only. A table is one token, whose content is its rows."""
    return _parser.parse(markdown)


def _block(token: Token, previous: Token, containers: tuple[Container, ...], spaced: bool) -> Block:
    lines = token.content.removesuffix("\n").split("\n")
    match token.type:
        case "table":
            return Block("table", lines, containers, spaced, header=2)
        case "hr":
            return Block("rule", [token.markup[0] * 3], containers, spaced)
        case "fence" | "code_block":
            info = token.info.strip()
            if len(info) > _LONGEST_INFO or "`" in info or " " in info:  # text, not a language
                info, lines = "", [info, *lines]
            return Block("code", lines, containers, spaced, info)
    if previous.type == "heading_open":
        return Block("heading", [" ".join(lines)], containers, spaced, "#" * int(previous.tag[1]))
    return Block("paragraph", lines, containers, spaced)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    found = rules_block.table(state, start, end, True)
    if silent or not found:
        return found

    def row(line: int) -> str:
        return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]

    def is_row(line: int) -> bool:
        others = state.md.block.ruler.getRules("blockquote")
        inside = line < end and state.sCount[line] >= state.blkIndent
        return inside and "|" in row(line) and not any(r(state, line, end, True) for r in others)

    after = start + 2
    while is_row(after):
        after += 1
    token = state.push("table", "table", 0)
    token.content, token.map = "\n".join(map(row, range(start, after))), [start, after]
    state.line = after
    return True


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level >= _DEEPEST and rules_block.paragraph(state, start, end, silent)


_parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["reference", "inline"])
_parser.block.ruler.at("table", _table, {"alt": ["paragraph"]})
_parser.block.ruler.before("blockquote", "too_deep", _too_deep)
