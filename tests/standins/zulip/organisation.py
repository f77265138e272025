"""People, channels and messages, and the events that the bot gets about them."""

import asyncio
import time
from dataclasses import dataclass, field
from itertools import count

from tests.standins.server import Record
from tests.standins.zulip.markup import render

ME, MEMBER, STRANGER, OTHER_BOT, NOTIFICATIONS = 10, 11, 12, 13, 5
STAFF, ON_CALL = 20, 21  # the member is in the first only through the second


@dataclass(eq=False)
class Channel:
    id: int
    private: bool
    subscribed: bool = True

    @property
    def readable(self):
        return self.subscribed or not self.private

    def wire(self):
        return {"stream_id": self.id, "name": f"channel {self.id}", "invite_only": self.private}


@dataclass(eq=False)
class Message:
    id: int
    sender: int
    content: str
    channel: Channel | None
    topic: str
    people: tuple  # everyone in a direct message
    received: bool
    sent_at: int = field(default_factory=lambda: int(time.time()))

    @property
    def shown(self):
        return render(self.content)


class Queue:
    def __init__(self, kinds):
        self.kinds = kinds
        self.events = []
        self.acknowledged = -1
        self.polled = False
        self.grown = asyncio.Event()
        self._ids = count(0, 2)  # they rise, but not always by one

    def push(self, event):
        if event["type"] in (*self.kinds, "heartbeat"):
            self.events.append(event | {"id": next(self._ids)})
            self.grown.set()


class Organisation:
    def __init__(self):
        self.names = {ME: "Summons", MEMBER: "Member", STRANGER: "Stranger", OTHER_BOT: "Deploys"}
        self.bots = {ME, OTHER_BOT}
        self.deactivated = set()
        self.groups = {STAFF: (set(), [ON_CALL]), ON_CALL: ({MEMBER, ME}, [])}
        self.channels = {}
        self.messages = {}
        self.queues = {}
        self.uploads = {}
        self.posts = Record()
        self._ids = count(9000, 3)

    def emit(self, type, **fields):
        for queue in self.queues.values():
            queue.push({"type": type, **fields})

    def channel(self, *, private=True, subscribed=True):
        id = len(self.channels) + 100
        channel = self.channels[id] = Channel(id, private, subscribed)
        if subscribed:
            self.emit("subscription", op="add", subscriptions=[channel.wire()])
        return channel

    def make_public(self, channel):
        channel.private = False
        change = {"stream_id": channel.id, "name": channel.wire()["name"], "value": False}
        self.emit("stream", op="update", property="invite_only", **change)

    def add_user(self, name, *, bot=False):
        id = max(self.names) + 1
        self.names[id] = name
        self.bots |= {id} if bot else set()
        self.emit("realm_user", op="add", person=self.user(id))
        return id

    def rename_user(self, id, name):
        self.names[id] = name
        self.emit("realm_user", op="update", person={"user_id": id, "full_name": name})

    def reactivate(self, id):
        self.deactivated.remove(id)
        self.emit("realm_user", op="update", person={"user_id": id, "is_active": True})

    def user(self, id):
        return {"user_id": id, "full_name": self.names[id], "is_bot": id in self.bots}

    def is_in_group(self, user, group):
        members, subgroups = self.groups[group]
        return user in members or any(self.is_in_group(user, each) for each in subgroups)

    def upload(self, name, data):
        path = f"/user_uploads/2/ab/{next(self._ids)}-key_/{name}"
        self.uploads[path] = data
        return path

    def say(self, to, topic, text, *, by=MEMBER):
        """`to` is a channel or some people. `{bot}` is a mention."""
        return self.add(to, topic, text.replace("{bot}", f"@**{self.names[ME]}**"), by)

    def add(self, to, topic, content, sender):
        channel, people = (to, ()) if isinstance(to, Channel) else (None, {*to, sender})
        received = channel.subscribed if channel else ME in people
        id = next(self._ids)
        message = Message(id, sender, content, channel, topic, tuple(sorted(people)), received)
        self.messages[id] = message
        if received:
            self.announce(message)
        if sender == ME:
            self.posts.append(message)
        return message

    def announce(self, message):
        self.emit("message", message=self.wire(message), flags=self.flags(message))

    def edit(self, message, content):
        former, message.content = message.content, content
        self._updated([message], message.channel, orig_content=former, content=content)

    def react(self, message, *, by=MEMBER, name="+1", code="1f44d", type="unicode_emoji"):
        emoji = {"emoji_name": name, "emoji_code": code, "reaction_type": type}
        self.emit("reaction", op="add", message_id=message.id, user_id=by, **emoji)

    def in_topic(self, channel, topic):
        there = (channel, topic.lower())
        return [m for m in self.messages.values() if (m.channel, m.topic.lower()) == there]

    def move(self, message, *, topic=None, channel=None, mode="change_all"):
        former, former_topic = message.channel, message.topic
        moved = self.in_topic(former, former_topic)
        if mode != "change_all":
            moved = moved[moved.index(message) :] if mode == "change_later" else [message]
        if channel and not channel.readable:
            self._deleted(moved)
        else:
            change = {} if topic is None else {"subject": topic}
            change |= {"new_stream_id": channel.id} if channel else {}
            self._updated(moved, former, orig_subject=former_topic, propagate_mode=mode, **change)
        for each in moved:
            each.channel, each.topic = channel or former, former_topic if topic is None else topic
        if channel and mode == "change_all":
            self.add(former, former_topic, "This topic was moved.", NOTIFICATIONS)

    def resolve(self, message):
        self.move(message, topic=f"✔ {message.topic}")
        self.add(message.channel, message.topic, "This topic is resolved.", NOTIFICATIONS)

    def delete(self, *messages):
        self._deleted(messages)
        for message in messages:
            del self.messages[message.id]

    def flags(self, message):
        if "@*" not in message.content:
            return []
        pings = {ping.lower() for ping in message.shown.pings}
        name = self.names[ME].lower()
        mine = {name, f"{name}|{ME}", f"|{ME}", "on-call"}
        wildcards = {"all", "everyone", "channel", "stream"}
        kinds = {"mentioned": mine, "stream_wildcard_mentioned": wildcards}
        return [flag for flag, names in kinds.items() if pings & names]

    def wire(self, message):
        wire = {
            "id": message.id,
            "sender_id": message.sender,
            "sender_full_name": self.names.get(message.sender, "Notification Bot"),
            "sender_email": f"user{message.sender}@example.com",
            "content": message.content,
            "content_type": "text/x-markdown",
            "timestamp": message.sent_at,
            "subject": message.topic,
            "reactions": [],
            "topic_links": [],
        }
        if channel := message.channel:
            name = channel.wire()["name"]
            return wire | {"type": "stream", "stream_id": channel.id, "display_recipient": name}
        people = [{"id": id, "full_name": self.names[id]} for id in message.people]
        return wire | {"type": "private", "display_recipient": people}

    def _updated(self, messages, channel, **change):
        self.emit(
            "update_message",
            user_id=MEMBER,
            rendering_only=False,
            edit_timestamp=int(time.time()),
            message_id=messages[0].id,
            message_ids=[message.id for message in messages],
            flags=self.flags(messages[0]),
            **({"stream_id": channel.id} if channel else {}),
            **change,
        )

    def _deleted(self, messages):
        where = {"stream_id": messages[0].channel.id, "topic": messages[0].topic}
        ids = [message.id for message in messages]
        self.emit("delete_message", message_ids=ids, message_type="stream", **where)
