"""Chats, and what people do in them."""

import time
from dataclasses import dataclass, field
from itertools import count

from tests.standins.telegram import texts


def _user(id, username, *, is_bot=False):
    return {"id": id, "is_bot": is_bot, "first_name": username.title(), "username": username}


BOT = _user(4242, "summons_bot", is_bot=True)
OTHER_BOT = _user(4343, "other_bot", is_bot=True)
MEMBER = _user(101, "member")
STRANGER = _user(102, "stranger")


@dataclass
class Posted:
    """A message by the bot. An edit changes it in place."""

    chat: int
    id: int
    topic: int | None
    reply_to: int | None
    text: str = ""  # or a file's caption
    entities: list = field(default_factory=list, repr=False)
    buttons: dict = field(default_factory=dict, repr=False)  # callback data by label
    photo: bytes | None = field(default=None, repr=False)
    document: bytes | None = field(default=None, repr=False)
    file_name: str | None = field(default=None, repr=False)
    previews: bool = field(default=False, repr=False)

    def marked(self, kind):
        """The stretches of text under entities of one type."""
        return [texts.covered(self.text, each) for each in self.entities if each["type"] == kind]

    @property
    def links(self):
        return [entity["url"] for entity in self.entities if "url" in entity]

    @property
    def pings(self):
        return texts.pings(self.text, self.entities)


class Chat:
    """Each action delivers its update, and returns the message as the Bot API has it."""

    def __init__(self, telegram, id, type, **details):
        self.id = id
        self.details = {"id": id, "type": type, **details}
        self.members = {MEMBER["id"]}
        self.messages = {}
        self.topics = set()
        self.successor = None
        self._telegram = telegram
        self._ids = count(2)  # 1 is the General topic
        telegram.chats[id] = self

    @property
    def jid(self):
        return f"telegram:group/{-self.id}" if self.id < 0 else f"telegram:user/{self.id}"

    @property
    def posts(self):
        return [post for post in self._telegram.posts if post.chat == self.id]

    def say(self, text, *, by=MEMBER, topic=None, reply_to=None, photo=None, **fields):
        """`{bot}` is the bot's @name, `reply_to` a message's id, and `fields` are added as is."""
        if photo:
            sizes = [(90, b"a thumbnail"), (1280, photo)]
            store = self._telegram.store
            fields["photo"] = [store(data) | {"width": n, "height": n} for n, data in sizes]
        return self.deliver(self.add(by, topic, reply_to, **_content(text, fields)))

    def album(self, caption, images, *, as_files=False, **options):
        options["media_group_id"], messages = f"{self.id}{len(self.messages)}", []
        for image in images:
            if as_files:
                options["document"] = self._telegram.store(image) | {"mime_type": "image/png"}
            else:
                options["photo"] = image
            messages.append(self.say("" if messages else caption, **options))
        return messages

    def open_topic(self, *, by=MEMBER):
        self.details["is_forum"] = True
        notice = self.add(by, forum_topic_created={"name": "Topic", "icon_color": 7322096})
        topic = notice["message_id"]
        notice |= {"message_thread_id": topic, "is_topic_message": True}
        self.topics.add(topic)
        if by != BOT:
            self.deliver(notice)
        return topic

    def edit(self, id, text):
        self.messages[id] = self.messages[id] | _content(text, {"edit_date": int(time.time())})
        self._telegram.push(edited_message=self.messages[id])

    def react(self, id, emoji="👍", *, by=MEMBER, remove=False):
        states = [[], [{"type": "emoji", "emoji": emoji}]]
        old, new = reversed(states) if remove else states
        change = {"chat": dict(self.details), "message_id": id, "date": int(time.time())}
        change |= {"user": by, "old_reaction": old, "new_reaction": new}
        self._telegram.push(message_reaction=change)

    def press(self, post, label, *, by=MEMBER):
        """Returns the query's id, which `Telegram.answered` will hold."""
        query = {"id": str(next(self._telegram.ids)), "from": by, "chat_instance": str(self.id)}
        query |= {"message": self.messages[post.id], "data": post.buttons[label]}
        self._telegram.push(callback_query=query)
        return query["id"]

    def upgrade(self, *, notices=("to", "from"), public=False):
        """Become a supergroup, and return that."""
        self.successor = new = self._telegram.group(public=public)
        new.members = self.members
        for notice in notices:
            chat, other = (self, new) if notice == "to" else (new, self)
            chat.deliver(chat.add(MEMBER, **{f"migrate_{notice}_chat_id": other.id}))
        return new

    def make_public(self):
        self.details["username"] = f"open{-self.id}"

    def add(self, sender, topic=None, reply_to=None, **content):
        message = {"message_id": next(self._ids), "from": sender, "date": int(time.time())}
        message |= {"chat": dict(self.details), **content}
        if parent := self.messages.get(reply_to or topic):
            message["reply_to_message"] = {
                name: value for name, value in parent.items() if name != "reply_to_message"
            }
            if self.details["type"] == "supergroup":
                message["message_thread_id"] = topic or reply_to
        if topic:
            message["is_topic_message"] = True
        self.messages[message["message_id"]] = message
        return message

    def deliver(self, message):
        self._telegram.push(message=message)
        return message


def _content(typed, fields):
    text, entities = texts.compose(typed.replace("{bot}", f"@{BOT['username']}"))
    captioned = fields.keys() & {"photo", "document"}
    names = ("caption", "caption_entities") if captioned else ("text", "entities")
    return {
        name: value for name, value in zip(names, (text, entities), strict=True) if value
    } | fields
