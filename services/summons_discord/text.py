"""Between Discord's markup and plain Markdown."""

import re
from collections.abc import Iterable, Iterator

from summons_adapter.markdown.prose import outside_code
from summons_adapter.markdown.splitting import Splitter, utf16_length
from summons_core.text import plain
from summons_discord.directory import Cache
from summons_discord.payloads import Body, Component, Embed, Message

MESSAGE_CHARACTERS = 2000

# Unlike CommonMark's, Discord's fences open and close anywhere in a line.
_CODE_OR_TOKEN = re.compile(
    r"\\[`<\\]|```.+?```|``.+?``|`[^`]+`"
    r"|<(?P<kind>@[!&]?|#|a?:\w+:|/[\w -]+:)(?P<id>[0-9]{1,20})>(?P<space> ?)",
    re.DOTALL,
)

_DIALECT = (
    (re.compile(r"\|\|"), r"\\|\\|"),  # would hide what lies between, as a spoiler
    (re.compile(r"(?<!\\)!(?=\[[^\[\]\n]*\]\(http)"), ""),  # an image can only be a link
    (re.compile(r"^#{4,6}(?= )", re.MULTILINE), "###"),
    (re.compile(r"(?<![\w/\\])__(?=\S)([^_\n]+)(?<=\S)__(?![\w/.])"), r"**\1**"),  # not underlined
)


class Reader:
    """Reads messages as one bot sees them."""

    def __init__(self, cache: Cache, bot: int) -> None:
        self._cache = cache
        self.bot = bot

    def mentions_bot(self, message: Message) -> bool:
        return any(map(self._is_bot, _CODE_OR_TOKEN.finditer(message.content)))

    def request(self, message: Message) -> str:
        """What was typed, without the bot's mention."""
        return self._readable(message, message.content, keep_bot=False).strip()

    def everything(self, message: Message) -> str:
        """All that a reader would see of it."""
        lines = list(self._lines(message))
        for snapshot in message.message_snapshots:
            lines += ["[forwarded]", *self._lines(snapshot.message)]
        return "\n".join(filter(None, lines))

    def _lines(self, body: Body) -> Iterator[str]:
        yield self._readable(body, body.content)
        for embed in body.embeds:
            yield self._readable(body, "\n".join(filter(None, _embed_lines(embed))))
        if body.components:
            yield self._readable(body, "\n".join(filter(None, _component_lines(body.components))))
        for attachment in body.attachments:
            yield f"[file: {attachment.filename}]"

    def _readable(self, body: Body, text: str, *, keep_bot: bool = True) -> str:
        def name(token: re.Match[str]) -> str:
            if not token["kind"]:
                return token[0]
            if not keep_bot and self._is_bot(token):
                return ""
            return self._name(body, token["kind"], int(token["id"])) + token["space"]

        return _CODE_OR_TOKEN.sub(name, text) if "<" in text else text

    def _name(self, body: Body, kind: str, id: int) -> str:
        match kind:
            case "@" | "@!":
                return f"@{next((user.name for user in body.mentions if user.id == id), id)}"
            case "@&":
                return f"@{self._cache.role_name(id) or id}"
            case "#":
                return f"#{self._cache.channel_name(id) or id}"
        return kind.removesuffix(":") if kind.startswith("/") else kind.removeprefix("a")

    def _is_bot(self, token: re.Match[str]) -> bool:
        if token["kind"] == "@&":
            return self._cache.is_role_of(int(token["id"]), self.bot)
        return token["kind"] in ("@", "@!") and int(token["id"]) == self.bot


def _embed_lines(embed: Embed) -> Iterator[str]:
    if embed.type == "rich":
        yield embed.author.name if embed.author else ""
        yield from (embed.title, embed.url, embed.description)
        yield from (f"{field.name}: {field.value}" for field in embed.fields)
        yield embed.footer.text if embed.footer else ""


def _component_lines(components: Iterable[Component]) -> Iterator[str]:
    for component in components:
        yield component.content
        yield from _component_lines(component.components)


def split(markdown: str, signature: str) -> list[str]:
    return [_native(piece) for piece in _splitter.split(markdown, signature)]


def signed(signature: str) -> str:
    """A caption for a file."""
    return f"**{plain(signature)}:**" if signature else ""


def _native(markdown: str) -> str:
    def translate(prose: str) -> str:
        for pattern, replacement in _DIALECT:
            prose = pattern.sub(replacement, prose)
        return prose

    needed = any(pattern.search(markdown) for pattern, _ in _DIALECT)
    return outside_code(markdown, translate) if needed else markdown


_splitter = Splitter(
    MESSAGE_CHARACTERS,
    tables=False,
    fits=lambda piece: utf16_length(_native(piece)) <= MESSAGE_CHARACTERS,
)
