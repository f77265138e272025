"""Markdown as a rich text block. Text in one is literal: it is shown as it is, and pings nobody."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from summons_adapter.markdown.blocks import QUOTE, Block, Container, blocks
from summons_adapter.markdown.inline import Span, spans
from summons_adapter.markdown.splitting import Splitter
from summons_core.messages import Button
from summons_core.text import shorten
from summons_slack.mrkdwn import escape, laid_out

Node = dict[str, Any]

_TEXT_BYTES = 4000  # chat.update takes no longer `text`, in a unit that Slack does not state
_BLOCK_BYTES = 12_000  # undocumented; msg_blocks_too_long has been reported from about here
_LABEL_CHARACTERS = 75

_BARE_URL = re.compile(r"""(https?://(?:[^\s<>|"()]|\([^\s<>|"()]*\))+(?<![.,:;!?'\]]))""")


def content(markdown: str, buttons: Sequence[Button] = ()) -> Node:
    """The arguments of a post or an edit. `text` is for notifications and screen readers."""
    body = {"type": "rich_text", "elements": _elements(markdown) or [_section([_text(markdown)])]}
    actions = [{"type": "actions", "elements": [*map(_button, buttons)]}] if buttons else []
    return {"text": laid_out(body), "blocks": [body, *actions], "parse": "none"}


def _elements(markdown: str) -> list[Node]:
    elements: list[Node] = []
    begun: set[Container] = set()
    for block in blocks(markdown):
        items = [container for container in block.containers if container.marker != QUOTE]
        quoted = len(items) < len(block.containers)
        if block.kind == "code":
            code = _text("\n".join(block.lines))
            element = {"type": "rich_text_preformatted", "elements": [code]}
        elif items and items[-1] not in begun:
            element = _list(block, items[-1].marker, indent=len(items) - 1, border=int(quoted))
        else:
            element = _section(_runs(block)) | ({"type": "rich_text_quote"} if quoted else {})
        begun.update(items)
        if not (elements and _continued(elements[-1], element, spaced=block.spaced)):
            elements.append(element)
    return elements


def _continued(last: Node, element: Node, *, spaced: bool) -> bool:
    """Join `element` to the one before it, if they are of a kind."""
    if last["type"] != element["type"] or element["type"] == "rich_text_preformatted":
        return False
    if element["type"] != "rich_text_list":
        last["elements"].append(_text("\n\n" if spaced else "\n"))
    elif any(last[key] != element[key] for key in ("style", "indent", "border")):
        return False
    last["elements"] += element["elements"]
    return True


def _list(block: Block, marker: str, **place: int) -> Node:
    number = marker.rstrip(".) ")
    style: Node = {"style": "bullet"}
    if number.isdecimal():
        style = {"style": "ordered", "offset": max(int(number) - 1, 0)}
    return {"type": "rich_text_list", **style, **place, "elements": [_section(_runs(block))]}


def _section(runs: list[Node]) -> Node:
    return {"type": "rich_text_section", "elements": runs}


def _runs(block: Block) -> list[Node]:
    if block.kind == "rule":
        return [_text("───")]
    heading = {"bold": True} if block.kind == "heading" else {}
    runs: list[Node] = []
    for span in spans("\n".join(block.lines)):
        style = heading | {name.removesuffix("through"): True for name in sorted(span.styles)}
        runs += (run | {"style": style} if style else run for run in _linked(span))
    return runs or [_text("")]


def _linked(span: Span) -> Iterator[Node]:
    """Slack finds no addresses in rich text by itself."""
    pieces = [span.text] if span.url or "code" in span.styles else _BARE_URL.split(span.text)
    for number, piece in enumerate(pieces):
        if number % 2:
            yield {"type": "link", "url": piece}
        elif piece:
            yield {"type": "link", "url": span.url, "text": piece} if span.url else _text(piece)


def _text(text: str) -> Node:
    return {"type": "text", "text": text or " "}  # Slack refuses an empty one


def _button(button: Button) -> Node:
    label = {"type": "plain_text", "text": shorten(button.label, _LABEL_CHARACTERS)}
    return {"type": "button", "text": label, "action_id": button.command, "value": button.command}


def _fits(piece: str) -> bool:
    message = content(piece)
    blocks_fit = len(msgspec.json.encode(message["blocks"])) <= _BLOCK_BYTES
    return blocks_fit and len(message["text"].encode()) <= _TEXT_BYTES


splitter = Splitter(
    _TEXT_BYTES, measure=lambda text: len(escape(text).encode()), tables=False, fits=_fits
)
