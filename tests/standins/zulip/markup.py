"""What Zulip makes of a message's text. Its dialect is not CommonMark."""

import html
import re
from dataclasses import dataclass, field

_FENCE = re.compile(r"(`{3,}|~{3,}) *([\w+./#-]*)[^`~]*")
_RULE = re.compile(r"\|?( *:?-+:? *\|)+( *:?-+:? *)?")
_INLINE = re.compile(
    r"(?<!\\)(?P<ticks>`+)(?P<code>.+?)(?<!`)(?P=ticks)(?!`)"
    r"""|(?<![^\s'"({\[/<])@(?P<stars>\*\*?)(?P<ping>[^*]+)(?P=stars)"""
    r"|\[(?P<label>[^\[\]]*)\]\((?P<link>[^\s)]+)\)"
    r"|\*\*(?P<bold>[^\n]+?)\*\*"
    r"|\*(?!\s)(?P<italic>[^*\n]+)(?<!\s)\*"
    r"|(?P<entity>&#?\w+;)"
)


@dataclass
class Rendered:
    text: str = ""
    bold: list = field(default_factory=list)
    links: list = field(default_factory=list)
    code: list = field(default_factory=list)
    tables: int = 0
    pings: list = field(default_factory=list)


def render(content):
    rendered = Rendered()
    lines = re.sub("[\x02\x03]", "", content).split("\n")
    rendered.text = "\n".join(_blocks(iter(lines), rendered))
    return rendered


def _blocks(lines, rendered):
    for line in lines:
        if not (fence := _FENCE.fullmatch(line)):
            rendered.tables += bool(_RULE.fullmatch(line))
            yield _inline(line, Rendered(links=rendered.links) if line[:1] == ">" else rendered)
            continue
        inside = []
        while (line := next(lines, fence[1]).rstrip()) != fence[1]:
            inside.append(line)
        if fence[2].lower() == "spoiler":
            yield from _blocks(iter(inside), rendered)
        elif fence[2].lower() in ("quote", "quoted"):
            yield from _blocks(iter(inside), Rendered())  # mentions in a quotation are silent
        else:
            rendered.code.append("\n".join(inside))
            yield from inside


def _inline(text, rendered):
    def replace(found):
        if found["code"]:
            return found["code"].strip()
        if found["ping"]:
            rendered.pings.append(found["ping"])
            return f"@{found['ping']}"
        if found["link"]:
            rendered.links.append(found["link"])
            return found["label"]
        if found["entity"]:
            return html.unescape(found["entity"])
        inner = _inline(found["bold"] or found["italic"], rendered)
        if found["bold"]:
            rendered.bold.append(inner)
        return inner

    return _INLINE.sub(replace, text)
