"""What people wrote, in Zulip's Markdown."""

import re
from typing import NamedTuple

from summons_adapter.markdown.prose import outside_code, prose

# As Zulip has it, a mention starts a word or follows one of a few openers.
_MENTION = re.compile(r"""(?<![^\s'"({\[/<])@\*\*([^*\n]+)\*\* ?""")
_LINKED = re.compile(r"([@#])_?(\*\*?)([^*\n]+)\2")
_USER_ID = re.compile(r"\|[0-9]+$")
_QUOTED_LINE = re.compile(r"^ {0,3}>.*", re.MULTILINE)

# What "Quote message" types. The link's label is in the writer's language.
_REPLY = re.compile(
    r"@_\*\*(?P<name>[^*|\n]*)\|(?P<user>[0-9]{1,18})\*\* "
    r"\[[^\]\n]*\]\([^\s)]*/near/(?P<message>[0-9]+)\) ?:\n"
    r"(?P<fence>`{3,}+) ?quote\n(?P<text>.*?)\n(?P=fence)(?:\n|$)",
    re.DOTALL,
)

# It becomes the path of an authenticated call, so nothing in it may lead out of /user_uploads.
_IMAGE = (
    r"(/user_uploads/[0-9]+/[\w-]+/[\w-]+/"
    r"(?:[\w.,+~-]|%(?!2f|5c|25)[0-9a-f]{2})+\.(?:png|jpe?g|gif|webp))"
)


class Reply(NamedTuple):
    message: str
    user: int
    name: str
    text: str


def split_reply(content: str) -> tuple[Reply | None, str]:
    """The quotation that a message starts with, and the rest."""
    if quoted := _REPLY.match(content):
        reply = Reply(quoted["message"], int(quoted["user"]), quoted["name"], quoted["text"])
        return reply, content[quoted.end() :]
    return None, content


def mentions(content: str, user: int, name: str) -> bool:
    """Zulip's `mentioned` flag is also set for a group's members, so it is not enough."""
    unquoted = _QUOTED_LINE.sub("", prose(content))
    return any(_names(found[1], user, name) for found in _MENTION.finditer(unquoted))


def without_mention(content: str, user: int, name: str) -> str:
    def strip(text: str) -> str:
        return _MENTION.sub(lambda found: "" if _names(found[1], user, name) else found[0], text)

    return outside_code(content, strip).strip()


def readable(content: str) -> str:
    """People, groups and channels as they were typed, before the composer linked them."""

    def unlink(text: str) -> str:
        return _LINKED.sub(lambda found: found[1] + _USER_ID.sub("", found[3]), text)

    return outside_code(content, unlink) if _LINKED.search(content) else content


def images(content: str, site: str) -> tuple[str, ...]:
    link = rf"\]\((?:{re.escape(site)})?{_IMAGE}\)"
    return tuple(dict.fromkeys(re.findall(link, content, re.IGNORECASE)))


def _names(mention: str, user: int, name: str) -> bool:
    if _USER_ID.search(mention):
        return mention.endswith(f"|{user}")
    return mention.lower() == name.lower()
