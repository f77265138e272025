"""Writing to the operator's terminal."""

import re
import sys

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str, *, end: str = "\n") -> None:
    print(_printable(text), end=end, flush=True)


def warn(text: str) -> None:
    print(_printable(text), file=sys.stderr, flush=True)


def _printable(text: str) -> str:
    """Text from a chat or a model must not drive the terminal."""
    return _CONTROLS.sub("", text)
