"""Slack's own markup: laying blocks and attachments out in it, and making it readable."""

import html
import re
from collections.abc import Callable, Iterator
from typing import Any

_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_NAMELESS = re.compile(r"<[@#]([A-Z0-9]+)\|?>")
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)

_MARKS = {"code": "`", "bold": "*", "italic": "_", "strike": "~"}
# Where blocks and attachments keep what a reader sees, in the order in which it is shown.
_SHOWN = (
    *("pretext", "author_name", "title", "title_link", "text", "value", "fields", "alt_text"),
    *("elements", "rows", "accessory", "blocks", "actions", "image_url", "from_url", "footer"),
)


def escape(text: str) -> str:
    """Every ping and link is written between angle brackets, so this text holds none."""
    return html.escape(text, quote=False)


def nameless_ids(text: str) -> list[str]:
    """The people and channels that `text` refers to by id alone."""
    return _NAMELESS.findall(text)


def readable(text: str, name: Callable[[str], str]) -> str:
    """As it was typed: @name, #name, and links in Markdown."""

    def unwrap(token: re.Match[str]) -> str:
        target, label = token.groups()
        match target[0]:
            case "@" | "#":
                return target[0] + (label or escape(name(target[1:])))
            case "!":  # @here, a user group or a date
                return label or f"@{target[1:].removeprefix('subteam^')}"
        if label and label not in (target, target.partition(":")[2].removeprefix("//")):
            return f"[{label}]({target})"
        return label or target

    # A preview can be cut in the middle of an emoji, and half of one cannot be stored.
    text = _TOKEN.sub(unwrap, text).encode(errors="replace").decode()
    # Slack escapes only these three, where html.unescape would also rewrite "?a=1&copy=2".
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def without_mention(text: str, user: str) -> tuple[str, bool]:
    """`text` less its mentions of `user` outside code, and whether it had any."""
    mention = re.compile(rf" ?<@{user}(?:\|[^<>]*)?>")
    stretches = _CODE.split(text)
    stretches[::2] = [mention.sub("", prose) for prose in stretches[::2]]
    rest = "".join(stretches)
    return (text, False) if rest == text else (rest.lstrip().lstrip(",:"), True)


def mentions(node: Any, user: str) -> bool:
    """Whether rich text names `user` outside code."""
    match node:
        case {"type": "rich_text_preformatted"} | {"style": {"code": True}}:
            return False
        case {"type": "user", "user_id": named}:
            return bool(named == user)
        case [*children] | {"elements": [*children]}:
            return any(mentions(child, user) for child in children)
    return False


def laid_out(node: Any) -> str:
    """All that blocks or attachments show, one thing a line."""
    return "\n".join(filter(None, _lines(node)))


def _lines(node: Any) -> Iterator[str]:
    match node:
        case str():
            yield node
        case [*children]:
            for child in children:
                yield from _lines(child)
        case {"type": "rich_text_section", "elements": [*runs]}:
            yield _inline(runs)
        case {"type": "rich_text_quote", "elements": [*runs]}:
            yield "\n".join(f"&gt; {line}" for line in _inline(runs).split("\n"))
        case {"type": "rich_text_preformatted", "elements": [*runs]}:
            yield f"```\n{_inline(runs)}\n```"
        case {"type": "rich_text_list", "elements": [*items]}:
            for number, item in enumerate(items, node.get("offset", 0) + 1):
                marker = f"{number}." if node.get("style") == "ordered" else "•"
                yield f"{'  ' * node.get('indent', 0)}{marker} {laid_out(item)}"
        case {"type": "button"}:
            yield f"<{node['url']}|{laid_out(node.get('text'))}>" if "url" in node else ""
        case {"title": str(title), "value": str(value)}:
            yield f"{title}: {value}"
        case dict():
            yield laid_out([node.get(key) for key in _SHOWN]) or laid_out(node.get("fallback"))


def _inline(runs: list[Any]) -> str:
    return "".join(map(_run, runs))


def _run(run: Any) -> str:
    match run:
        case {"url": str(url), "text": str(label)} if label != url:
            return f"<{escape(url)}|{escape(label)}>"
        case {"url": str(url)}:
            return f"<{escape(url)}>"
        case {"text": str(text), "style": dict(style)} if text.strip():
            marks = "".join(mark for name, mark in _MARKS.items() if style.get(name))
            return f"{marks[::-1]}{escape(text)}{marks}"
        case {"text": str(text)} | {"fallback": str(text)}:
            return escape(text)
        case {"type": "user", "user_id": user}:
            return f"<@{user}>"
        case {"type": "channel", "channel_id": channel}:
            return f"<#{channel}>"
        case {"usergroup_id": whom} | {"range": whom}:
            return f"<!{whom}>"
        case {"type": "emoji", "name": name}:
            return f":{name}:"
    return ""
