"""The text of a paragraph, heading or cell, as flat runs of one style each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from markdown_it import MarkdownIt

Style = Literal["bold", "italic", "strikethrough", "code"]

_STYLES: dict[str, Style] = {"strong": "bold", "em": "italic", "s": "strikethrough"}
_MARKUP = re.compile(r"[\\`*_\[<~&]")

_parser = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    styles: frozenset[Style] = frozenset()
    url: str = ""  # always http or https


def spans(text: str) -> Iterator[Span]:
    """Line breaks are kept. An image becomes a link, and a link to another scheme is spelt out."""
    if not _MARKUP.search(text):
        yield Span(text)
        return
    styles: list[Style] = []
    url, label = "", list[Span]()
    for token in _parser.parseInline(text)[0].children or ():
        if token.type == "link_open":
            url = str(token.attrs["href"])
        elif token.type == "link_close":
            yield from _link(label, url)
            url, label = "", []
        elif token.nesting == 1:
            styles.append(_STYLES[token.tag])
        elif token.nesting == -1:
            styles.pop()
        else:
            shown = "\n" if token.tag == "br" else token.content
            span = Span(shown, frozenset([*styles, "code"] if token.tag == "code" else styles))
            if url:
                label.append(span)
            elif token.type == "image":
                yield from _link([span], str(token.attrs["src"]))
            else:
                yield span


def unformatted(text: str) -> str:
    """What a reader would see, with each link's address after its label."""
    runs = groupby(spans(text), lambda span: span.url)
    return "".join(_spelt_out("".join(span.text for span in run), url) for url, run in runs)


def _link(label: list[Span], url: str) -> list[Span]:
    shown = "".join(span.text for span in label)
    if not url.lower().startswith(("http://", "https://")):
        return [Span(_spelt_out(shown, url.removeprefix("mailto:")))]
    if not shown.strip():
        return [Span(url, url=url)]
    return [Span(span.text, span.styles, url) for span in label]


def _spelt_out(label: str, url: str) -> str:
    return label if url in ("", label) else f"{label} ({url})".lstrip()
