"""Text and entities: what Telegram finds in a message, and what it refuses."""

import re
from itertools import combinations
from urllib.parse import urlsplit

MENTION = re.compile(r"(?<!\w)@[A-Za-z0-9_]{2,32}")
_TYPED = re.compile(
    rf"`(?P<code>[^`]+)`|(?P<bot_command>(?<!\S)/\w+(@\w+)?)|(?P<mention>{MENTION.pattern})"
)


class ApiError(Exception):
    def __init__(self, code, description, **parameters):
        self.code, self.description, self.parameters = code, description, parameters


def bad_request(reason, **parameters):
    return ApiError(400, f"Bad Request: {reason}", **parameters)


def units(text):
    return len(text.encode("utf-16-le")) // 2


def covered(text, entity):
    return text.encode("utf-16-le")[2 * entity["offset"] :][: 2 * entity["length"]].decode(
        "utf-16-le"
    )


def compose(typed):
    """The text and entities that Telegram makes of what someone typed."""
    text, entities, done = "", [], 0
    for found in _TYPED.finditer(typed):
        text += typed[done : found.start()]
        shown = found[found.lastgroup]
        entities.append({"type": found.lastgroup, "offset": units(text), "length": units(shown)})
        text, done = text + shown, found.end()
    return text + typed[done:], entities


def accept(text, entities):
    """The entities that Telegram keeps of a bot's message."""
    if not text.strip():
        raise bad_request("message text is empty")
    if units(text) > 4096:
        raise bad_request("message is too long")
    for entity in entities:
        if entity["length"] < 1 or not 0 <= entity["offset"] <= units(text) - entity["length"]:
            raise bad_request("can't parse entities: entity is out of bounds")
        url = urlsplit(entity.get("url", "tg:"))
        if url.scheme != "tg" and "." not in url.netloc:
            raise bad_request(f"entity URL '{entity['url']}' is invalid: Wrong HTTP URL")
    for pair in combinations(entities, 2):
        kinds = {entity["type"] for entity in pair}
        if _overlap(*pair) and kinds & {"code", "pre"} and "blockquote" not in kinds:
            raise bad_request("can't parse entities: code cannot be combined")
    return entities[:100]


def pings(text, entities):
    code = [entity for entity in entities if entity["type"] in ("code", "pre")]
    named = [
        found[0]
        for found in MENTION.finditer(text)
        for place in [{"offset": units(text[: found.start()]), "length": len(found[0])}]
        if not any(_overlap(place, entity) for entity in code)
    ]
    linked = [e for e in entities if "user" in e or e.get("url", "").startswith("tg:")]
    return named + [covered(text, entity) for entity in linked]


def _overlap(one, other):
    ends = (entity["offset"] + entity["length"] for entity in (one, other))
    return max(one["offset"], other["offset"]) < min(ends)
