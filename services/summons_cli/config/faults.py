"""How a mistake in the configuration is put into words."""

import difflib
import json
import re
from collections.abc import Collection
from itertools import islice

Key = tuple[str | int, ...]

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_LONGEST_KEY_SHOWN = 80
_MOST_CHOICES_SHOWN = 20
# A longer value may be a credential that was put under the wrong key.
_LONGEST_VALUE_SHOWN = 24


class Fault(Exception):
    """`problem` finishes a sentence that starts with the key, or with the file if there is none."""

    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(f"{spelled(key)} {problem}".lstrip())


def spelled(key: Key) -> str:
    """As in `rooms.team.allow[0]` or `agents."main/research"`."""
    return "".join(map(_step, key)).removeprefix(".")


def _step(part: str | int) -> str:
    if isinstance(part, int):
        return f"[{part}]"
    name = part[:_LONGEST_KEY_SHOWN]
    return f".{name if _BARE_KEY.fullmatch(name) else quoted(name)}"


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def may_show(value: str) -> bool:
    return len(value) <= _LONGEST_VALUE_SHOWN


def shown(value: str) -> str:
    return quoted(value) if may_show(value) else "a long value"


def near_miss(word: str, choices: Collection[str]) -> str:
    """A clause that suggests the closest choice, or nothing when none is close."""
    closest = difflib.get_close_matches(word[:_LONGEST_KEY_SHOWN].lower(), choices, n=1)
    return f"; did you mean {quoted(closest[0])}?" if closest else ""


def hint(word: str, choices: Collection[str]) -> str:
    if not choices:
        return "; there are none"
    listed = ", ".join(islice(choices, _MOST_CHOICES_SHOWN))
    more = " and more" if len(choices) > _MOST_CHOICES_SHOWN else ""
    return near_miss(word, choices) or f"; choose from {listed}{more}"


def require_known(key: Key, value: str, choices: Collection[str], noun: str) -> None:
    if value not in choices:
        raise Fault(key, f"is {shown(value)}, which is not a known {noun}{hint(value, choices)}")
