"""What a message says, and whether it addresses the bot."""

from aiogram.types import Message, MessageEntity, User

from summons_core import limits
from summons_core.chat import Quote, Sender
from summons_core.messages import Verb
from summons_core.text import code, fenced
from summons_telegram.names import is_direct, jid, person

_MEDIA = (
    *("animation", "audio", "contact", "document", "location"),
    *("poll", "sticker", "video", "video_note", "voice"),
)


class Reading:
    def __init__(self, message: Message, me: User) -> None:
        self._message = message
        self._me = me
        self._handle = f"@{me.username}".lower()
        self._mentioned = False
        self.text = self._words()
        self.images = _images(message)
        if message.text is None and not self.images:
            self.text = f"{self.text} {_attachment(message)}".strip()

    @property
    def is_empty(self) -> bool:
        """A notice, such as that someone joined."""
        return not (self.text or self.images or self._mentioned)

    @property
    def sender(self) -> Sender:
        message = self._message
        if message.from_user and not message.sender_chat:
            return person(message.from_user)
        chat = message.sender_chat or message.chat  # `from` is only a placeholder
        return Sender(jid(chat.id), chat.full_name)

    @property
    def verb(self) -> Verb:
        message = self._message
        if message.forward_origin or message.sender_chat or not message.from_user:
            return "relayed"
        if self._mentioned or is_direct(message.chat):
            return "mention"
        author = parent.from_user if (parent := self._parent) else None
        return "mention" if author and author.id == self._me.id else "message"

    def replied_to(self) -> tuple[Quote | None, tuple[str, ...]]:
        """The message that this one answers, and its images."""
        if self._parent is None:
            return None, ()
        parent, chosen = Reading(self._parent, self._me), self._message.quote
        text = chosen.text if chosen else parent.text
        quote = Quote(str(self._parent.message_id), parent.sender.name, text, self._parent.date)
        return quote, parent.images

    @property
    def _parent(self) -> Message | None:
        parent = self._message.reply_to_message
        # In a forum topic, whatever answers nothing points at the notice of the topic's creation.
        return None if parent is None or parent.forum_topic_created else parent

    def _words(self) -> str:
        """Without the bot's name, and with the code and links that the composer took out."""
        message = self._message
        units = (message.text or message.caption or "").encode("utf-16-le")
        words, done = "", 0
        for entity in message.entities or message.caption_entities or ():
            start, end = 2 * entity.offset, 2 * (entity.offset + entity.length)
            if start < done:
                continue
            before, covered = (
                part.decode("utf-16-le") for part in (units[done:start], units[start:end])
            )
            if self._names_bot(entity, covered):
                self._mentioned = True
                words, done = (words + before).removesuffix(" "), end
            elif rewritten := self._rewrite(entity, covered, leads=not (words + before).strip()):
                words, done = words + before + rewritten, end
        words += units[done:].decode("utf-16-le")
        return (words.lstrip(" ,:") if self._mentioned else words).strip()

    def _names_bot(self, entity: MessageEntity, covered: str) -> bool:
        if entity.type == "text_mention":
            return entity.user is not None and entity.user.id == self._me.id
        return entity.type == "mention" and covered.lower() == self._handle

    def _rewrite(self, entity: MessageEntity, covered: str, *, leads: bool) -> str | None:
        match entity.type:
            case "bot_command" if leads and covered.lower().endswith(self._handle):
                self._mentioned = True
                return covered.partition("@")[0]
            case "code":
                return code(covered)
            case "pre":
                return f"\n{fenced(covered, entity.language or '')}\n"
            case "text_link":
                return f"[{covered}]({entity.url})"
        return None


def _images(message: Message) -> tuple[str, ...]:
    """File ids, which are of no use without the token."""
    if sizes := message.photo:
        fitting = [size for size in sizes if (size.file_size or 0) <= limits.IMAGE_BYTES]
        return (max(fitting or sizes, key=lambda size: size.width).file_id,)
    if (document := message.document) and (document.mime_type or "").startswith("image/"):
        return (document.file_id,)
    return ()


def _attachment(message: Message) -> str:
    """Lets the agent know of what it cannot be shown."""
    kind = next((kind for kind in _MEDIA if getattr(message, kind)), None)
    return f"[{kind.replace('_', ' ')}]" if kind else ""
