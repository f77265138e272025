"""Putting other people's text inside our own."""

import re
from datetime import timedelta

_BACKTICKS = re.compile("`+")
_MARKUP = re.compile(r"[\\`*_\[\]<>~|&!#]")


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def clip(text: str, limit: int) -> str:
    """The head and tail of a long text, saying how much lies between."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"


def mended(text: str) -> str:
    """JSON can carry half a surrogate pair, which no encoder takes."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def plain(text: str) -> str:
    """Markdown that shows `text` as it is, within a line."""
    return _MARKUP.sub(r"\\\g<0>", text)


def code(text: str) -> str:
    """A Markdown code span that `text` cannot leave."""
    line = " ".join(text.splitlines())
    ticks = _longer_run(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that `text` cannot leave."""
    fence = _longer_run(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def duration(span: timedelta) -> str:
    seconds = max(1, round(span.total_seconds()))
    return counted(seconds, "second") if seconds < 120 else counted(round(seconds / 60), "minute")


def _longer_run(text: str, least: int) -> str:
    longest = max(map(len, _BACKTICKS.findall(text)), default=0)
    return "`" * max(least, longest + 1)
