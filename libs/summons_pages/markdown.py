"""Markdown as HTML that runs nothing and loads nothing."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup

_SCHEMES = ("http://", "https://", "mailto:")
# Ends before punctuation that belongs to the sentence, but keeps brackets that it opened.
_BARE_URL = re.compile(r"""(https?://(?:[^\s<>"()]|\([^\s<>"()]*\))+(?<![.,;:!?'\]]))""")


def render(markdown: str) -> Markup:
    """Raw HTML stays text. An image becomes a link, since loading it would tell its host."""
    return Markup(_parser.render(markdown))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(_SCHEMES)


def _adapt(state: StateCore) -> None:
    for token in state.tokens:
        if style := token.attrs.pop("style", None):  # a column's alignment; CSP forbids styles
            token.attrSet("class", str(style).replace("text-align:", "align-"))
        if token.children:
            token.children = list(_inline(token.children))


def _inline(tokens: list[Token]) -> Iterator[Token]:
    in_link = False
    for token in tokens:
        if token.type == "link_open":
            in_link = True
            yield _link_open(str(token.attrs["href"]))
        elif token.type == "link_close":
            in_link = False
            yield token
        elif token.type == "image":
            label = f"Image: {token.content}" if token.content else "Image"
            yield from [_text(label)] if in_link else _link(str(token.attrs["src"]), label)
        elif token.type == "text" and not in_link:
            for index, piece in enumerate(_BARE_URL.split(token.content)):
                is_url = index % 2
                yield from _link(_parser.normalizeLink(piece), piece) if is_url else [_text(piece)]
        else:
            yield token


def _link(url: str, label: str) -> list[Token]:
    return [_link_open(url), _text(label), Token("link_close", "a", -1)]


def _link_open(url: str) -> Token:
    return Token("link_open", "a", 1, attrs={"href": url, "target": "_blank", "rel": "noreferrer"})


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)


_parser = _Parser("js-default", {"html": False, "breaks": True})
_parser.core.ruler.push("adapt", _adapt)
