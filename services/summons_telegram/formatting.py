"""Markdown as Telegram's text and entities, which leave nothing to escape."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from aiogram.types import MessageEntity

from summons_adapter.markdown.blocks import QUOTE, Block, Container, blocks
from summons_adapter.markdown.inline import Span, spans
from summons_adapter.markdown.splitting import Splitter, utf16_length

_CHARACTERS = 4096
_ENTITIES = 100  # Telegram ignores any more

_URL = re.compile(r"https?://\S+")
_AT_SIGN = re.compile(r"(?<![A-Za-z0-9])@(?!\s)")
_LINKABLE = re.compile(r"https?://[^/?#]*\.", re.IGNORECASE)  # it refuses a host such as localhost


class Formatted(NamedTuple):
    text: str
    entities: list[MessageEntity]


class _Look(NamedTuple):
    type: str
    url: str | None = None
    language: str | None = None


@dataclass(slots=True)
class _Stretch:
    look: _Look
    start: int
    end: int


def formatted(markdown: str) -> Formatted:
    page = _page(markdown)
    return Formatted(page.text, page.entities()) if page.fits else as_written(markdown)


def as_written(markdown: str) -> Formatted:
    return Formatted(_defuse(markdown), [])


def _defuse(text: str) -> str:
    """Outside code, Telegram makes a mention of any @name that it finds."""
    if "@" not in text:
        return text
    text = _URL.sub(lambda url: url[0].replace("/@", "/%40"), text)
    return _AT_SIGN.sub("@\N{WORD JOINER}", text)


def _measure(text: str) -> int:
    """Leaves room for defusing."""
    return utf16_length(text) + 2 * text.count("@")


@lru_cache(maxsize=16)  # a piece is laid out to see that it fits, and again to be sent
def _page(markdown: str) -> "_Page":
    return _Page(markdown)


splitter = Splitter(_CHARACTERS, _measure, tables=False, fits=lambda piece: _page(piece).fits)


class _Page:
    def __init__(self, markdown: str) -> None:
        self.text = ""
        self._length = 0
        self._stretches: list[_Stretch] = []
        self._latest: dict[_Look, _Stretch] = {}
        open_: tuple[Container, ...] = ()
        for block in blocks(markdown):
            self._add(block, open_)
            open_ = block.containers

    @property
    def fits(self) -> bool:
        return self._length <= _CHARACTERS and len(self._stretches) <= _ENTITIES

    def entities(self) -> list[MessageEntity]:
        return [
            MessageEntity(offset=each.start, length=each.end - each.start, **each.look._asdict())
            for each in self._stretches
        ]

    def _add(self, block: Block, open_: tuple[Container, ...]) -> None:
        quotes = [container for container in block.containers if container.marker == QUOTE]
        around = [_Look("blockquote")] if quotes else []  # they cannot be nested
        if self.text:
            gap = "\n\n" if block.spaced else "\n"
            self._write(gap, around if quotes and quotes[0] in open_ else [])
        items = [container for container in block.containers if container.marker != QUOTE]
        bullets = "".join(item.indent if item in open_ else _bullet(item) for item in items)
        text = "\n".join(block.lines)
        if block.kind == "code":
            self._write(f"{bullets.rstrip()}\n" if bullets.strip() else "", around)
            self._write(text, [*around, _Look("pre", language=block.info or None)])
        elif block.kind == "rule":
            self._write(f"{bullets}———", around)
        else:
            self._write(bullets, around)
            self._write_spans(spans(text), around, bold=block.kind == "heading")

    def _write_spans(self, runs: Iterable[Span], around: list[_Look], *, bold: bool) -> None:
        for span in runs:
            # Code can be neither styled nor linked.
            if "code" in span.styles and not span.url:
                self._write(span.text, [*around, _Look("code")])
                continue
            styles = sorted((span.styles | {"bold"} if bold else span.styles) - {"code"})
            text, looks = span.text, [*around, *map(_Look, styles)]
            if _LINKABLE.match(span.url):
                looks.append(_Look("text_link", span.url))
            elif span.url not in ("", text):
                text = f"{text} ({span.url})"
            self._write(_defuse(text), looks)

    def _write(self, text: str, looks: list[_Look]) -> None:
        start = self._length
        self.text += text
        self._length += utf16_length(text)
        for look in looks if text else ():
            latest = self._latest.get(look)
            if latest is None or latest.end != start:
                latest = self._latest[look] = _Stretch(look, start, start)
                self._stretches.append(latest)
            latest.end = self._length


def _bullet(item: Container) -> str:
    return item.marker if item.marker[0].isdigit() else "• "
