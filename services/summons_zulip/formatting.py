"""Markdown in Zulip's dialect, pinging nobody.

The dialect has tables, but no backslash escapes, no emphasis by underscore, and fences only at
the very start of a line.
"""

import re

from summons_adapter.markdown.blocks import parse
from summons_adapter.markdown.prose import outside_code
from summons_adapter.markdown.splitting import Splitter
from summons_core.text import fenced

_BREAK = "\N{ZERO WIDTH SPACE}"
_DROPPED = re.compile("[\0\x02\x03]")  # Zulip refuses the first, and reads past the others
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_MARKUP = "`*[]>~|&#+-"
_UNDERSCORED = re.compile(r"(?<![^\s(])(__?)([^\s_](?:[^_\n]*[^\s_\\])?)\1(?!\.?\w)")
_IMAGE = re.compile(r"(?<!\\)!(?=\[[^\[\]\n]*\]\()")
_LANGUAGE = re.compile(r"[\w+#-]+", re.ASCII)
_NOT_CODE = ("quote", "quoted", "spoiler")  # what is between these fences is Markdown


def split(markdown: str, signature: str, limit: int) -> list[str]:
    """Zulip cuts a longer message short, and says nothing."""
    splitter = Splitter(limit, measure=len, fits=lambda piece: len(_render(piece)) <= limit)
    return [_render(piece) for piece in splitter.split(_DROPPED.sub("", markdown), signature)]


def file_label(name: str, signature: str) -> str:
    """A message that shares a file, up to the link's address."""
    label = _defuse(re.sub(r"[\[\]`\s]+", " ", _DROPPED.sub("", name)))
    return f"**{signature}:** [{label}]" if signature else f"[{label}]"


def _render(piece: str) -> str:
    """Only code that is fenced here is sure to be code to Zulip, so only that is not defused."""
    lines = piece.split("\n")
    tokens = parse(piece) if "```" in piece or "~~~" in piece else []
    rendered, done = [], 0
    for token in tokens:
        if token.type == "fence" and token.map:
            rendered += _prose(lines[done : token.map[0]])
            rendered.append(fenced(token.content.removesuffix("\n"), _language(token.info)))
            done = token.map[1]
    text = "\n".join(rendered + _prose(lines[done:]))
    return _BREAK + text if text.startswith("/") else text  # /poll, /todo and /me are commands


def _language(info: str) -> str:
    return info if _LANGUAGE.fullmatch(info) and info.lower() not in _NOT_CODE else ""


def _prose(lines: list[str]) -> list[str]:
    return [_defuse(outside_code("\n".join(lines), _inline))] if lines else []


def _inline(text: str) -> str:
    text = _UNDERSCORED.sub(lambda found: found[2].join(["*" * len(found[1])] * 2), text)
    return _ESCAPE.sub(_unescape, _IMAGE.sub("", text))


def _unescape(escape: re.Match[str]) -> str:
    return f"&#{ord(escape[1])};" if escape[1] in _MARKUP else escape[1]


def _defuse(text: str) -> str:
    """Every mention of a person, a group or everyone starts with these two characters."""
    return text.replace("@*", f"@{_BREAK}*")
