"""What Slack accepts as a post, and how it shows one."""

import json
import re
from dataclasses import dataclass, field

TEXT_BYTES = 4000
_BLOCK_BYTES = 13_000

_PINGS = re.compile(r"<(?:@|!(?:channel|here|everyone|subteam))[^>]*>")
_KEYS = {
    "rich_text": set(),
    "rich_text_section": set(),
    "rich_text_quote": {"border"},
    "rich_text_preformatted": {"border"},
    "rich_text_list": {"style", "indent", "offset", "border"},
    "text": {"text", "style"},
    "link": {"url", "text", "style"},
    "user": {"user_id"},
    "usergroup": {"usergroup_id"},
    "broadcast": {"range"},
    "actions": set(),
    "button": {"text", "action_id", "value"},
}


class Refusal(Exception):
    """Answered with `ok: false`."""

    def __init__(self, error, **more):
        self.body = {"ok": False, "error": error, **more}


@dataclass
class Post:
    """One of the bot's messages, as people see it."""

    channel: str
    ts: str
    thread: str
    text: str = ""
    size: int = 0
    bold: list = field(default_factory=list)
    links: list = field(default_factory=list)
    code: list = field(default_factory=list)
    pings: list = field(default_factory=list)
    files: list = field(default_factory=list)
    buttons: list = field(default_factory=list)


def seen_as(arguments):
    """The fields of a Post. Refuses what Slack would."""
    post, blocks, text = Post("", "", ""), arguments["blocks"], arguments["text"]
    if len(text.encode()) > TEXT_BYTES:
        raise Refusal("msg_too_long")
    if len(json.dumps(blocks, separators=(",", ":"), ensure_ascii=False).encode()) > _BLOCK_BYTES:
        raise Refusal("msg_blocks_too_long")
    post.size, post.pings = len(text.encode()), _PINGS.findall(text)
    if arguments.get("link_names") or arguments.get("parse") == "full":
        post.pings += re.findall(r"@\w+", text)
    post.text = "\n".join(_show(block, post) for block in blocks).strip()
    return {k: v for k, v in vars(post).items() if k not in ("channel", "ts", "thread")}


def _show(node, post):
    kind, style = node["type"], node.get("style", {})
    _require(kind in _KEYS and node.keys() <= _KEYS[kind] | {"type", "elements"})
    _require(node.get("text") != "" and node.get("elements") != [])
    if kind in ("text", "link"):
        _require(style.keys() <= {"bold", "italic", "strike", "code"})
        shown = node.get("text") or node["url"]
        post.bold += [shown] * ("bold" in style)
        post.links += [node["url"]] if kind == "link" else []
        return shown
    if kind == "button":
        _require(len(node["text"]["text"]) <= 75 and len(node["action_id"]) <= 255)
        post.buttons.append(node["text"]["text"])
        return ""
    if "elements" not in node:
        post.pings.append(node)
        return ""
    shown = [_show(child, post) for child in node["elements"]]
    if kind == "rich_text_preformatted":
        post.code.append("".join(shown))
    if kind == "rich_text_list":
        _require(style in ("bullet", "ordered") and node["indent"] <= 8)
        _require(all(item["type"] == "rich_text_section" for item in node["elements"]))
    return ("\n" if kind in ("rich_text", "rich_text_list") else "").join(shown)


def _require(condition):
    if not condition:
        raise Refusal("invalid_blocks")
