"""Discord's servers, channels and messages, and what people do in them."""

import re
import time
from datetime import UTC, datetime

TEXT, DIRECT, VOICE, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 2, 11, 12, 15
REPLY, THREAD_STARTER = 19, 21
HAS_THREAD = 1 << 5

ADMINISTRATOR = 1 << 3
ADD_REACTIONS = 1 << 6
VIEW = 1 << 10
SEND = 1 << 11
ATTACH = 1 << 15
READ_HISTORY = 1 << 16
CREATE_THREADS = 1 << 35
SEND_IN_THREADS = 1 << 38
USUAL = ADD_REACTIONS | VIEW | SEND | ATTACH | READ_HISTORY | CREATE_THREADS | SEND_IN_THREADS

_last_id = 0


def new_id():
    global _last_id
    _last_id = max(_last_id + 1, (time.time_ns() // 10**6 - 1420070400000) << 22)
    return str(_last_id)


def now():
    return datetime.now(UTC).isoformat()


def _user(id, name, **more):
    names = {"id": id, "username": name.lower(), "global_name": name, "discriminator": "0"}
    return names | {"avatar": None, "public_flags": 0, "flags": 0, "primary_guild": None} | more


BOT = _user("900000000000000001", "Summons", bot=True)
MEMBER = _user("900000000000000002", "Member")
STRANGER = _user("900000000000000003", "Stranger")
OTHER_BOT = _user("900000000000000004", "Deploys", bot=True)
USERS = {user["id"]: user for user in (BOT, MEMBER, STRANGER, OTHER_BOT)}
APPLICATION = "900000000000000009"


class Guild:
    def __init__(self, discord):
        self.discord = discord
        self.id = new_id()
        self.roles = {}
        self.members = {id: [] for id in USERS}
        self.everyone = self.role("@everyone", id=self.id, permissions=str(VIEW))
        self.bot_role = self.role(
            "Summons", BOT, permissions=str(USUAL), managed=True, tags={"bot_id": BOT["id"]}
        )

    def role(self, name, *holders, **more):
        colors = {"primary_color": 0, "secondary_color": None, "tertiary_color": None}
        role = {"id": new_id(), "name": name, "permissions": "0", "position": len(self.roles)}
        role |= {"color": 0, "colors": colors, "icon": None, "unicode_emoji": None, "flags": 0}
        role |= {"hoist": False, "managed": False, "mentionable": True} | more
        self.roles[role["id"]] = role
        for holder in holders:
            self.members[holder["id"]].append(role["id"])
        self.discord.gateway.dispatch("GUILD_ROLE_CREATE", {"guild_id": self.id, "role": role})
        return role

    def channel(self, name="team", *, public=False, type=TEXT):
        channel = Channel(self.discord, type, name, guild=self)
        if not public:
            channel.overwrites = {self.id: (0, VIEW), self.bot_role["id"]: (VIEW, 0)}
        self.discord.gateway.dispatch("CHANNEL_CREATE", channel.json())
        return channel

    def member(self, user):
        blank = dict.fromkeys(
            ["avatar", "banner", "communication_disabled_until", "nick", "premium_since"]
        )
        state = {"flags": 0, "joined_at": now(), "pending": False, "mute": False, "deaf": False}
        return blank | state | {"user": USERS[user], "roles": self.members[user]}

    def invite_bot(self):
        self.members[BOT["id"]] = [self.bot_role["id"]]
        self.discord.gateway.dispatch("GUILD_CREATE", self.json())

    def kick_bot(self):
        self.discord.gateway.dispatch("GUILD_DELETE", {"id": self.id})
        del self.members[BOT["id"]]

    def json(self):
        own = [channel for channel in self.discord.channels.values() if channel.guild is self]
        return {
            "id": self.id,
            "name": "Team",
            "owner_id": "900000000000000008",
            "roles": list(self.roles.values()),
            "members": [self.member(BOT["id"])],
            "channels": [channel.json() for channel in own if not channel.parent],
            "threads": [c.json() for c in own if c.parent and not c.archived and c.allows(VIEW)],
        }


class Channel:
    """Also a thread, or someone's direct messages."""

    def __init__(self, discord, type, name="", *, guild=None, parent=None, owner=None, id=None):
        self.discord, self.type, self.name = discord, type, name
        self.guild, self.parent, self.owner = guild, parent, owner
        self.id = id or new_id()
        self.messages = {}
        self.overwrites = {}  # by role: what is allowed, and what denied
        self.archived = False
        self.archive_timestamp = now()
        discord.channels[self.id] = self

    @property
    def posts(self):
        return [m for m in self.messages.values() if m["author"] is BOT and m["type"] != 21]

    def allows(self, permissions):
        """To the bot."""
        if self.parent:
            return self.parent.allows(permissions)
        if not self.guild:
            return True
        granted = 0
        roles = [self.guild.everyone, self.guild.bot_role]
        for role in roles:
            granted |= int(role["permissions"])
        for role in roles:
            allow, deny = self.overwrites.get(role["id"], (0, 0))
            granted = granted & ~deny | allow
        return BOT["id"] in self.guild.members and granted & permissions == permissions

    def overwrite(self, role, *, allow=0, deny=0):
        self.overwrites[role["id"]] = (allow, deny)
        self.discord.gateway.dispatch("CHANNEL_UPDATE", self.json())

    def make_public(self):
        self.overwrite(self.guild.everyone)

    def thread(self, name="A thread", *, on=None, by=MEMBER, private=False):
        kind = PRIVATE_THREAD if private else PUBLIC_THREAD
        id = on and on["id"]
        thread = Channel(self.discord, kind, name, guild=self.guild, parent=self, owner=by, id=id)
        self.discord.gateway.dispatch("THREAD_CREATE", thread.json() | {"newly_created": True})
        if on:
            on["flags"] |= HAS_THREAD
            thread.say("", by=by, reply_to=on, type=THREAD_STARTER)
        return thread

    def set_archived(self, archived):
        self.archived, self.archive_timestamp = archived, now()
        self.discord.gateway.dispatch("THREAD_UPDATE", self.json())

    def say(self, text, *, by=MEMBER, reply_to=None, files=(), **more):
        """`files` are triples of name, media type and bytes."""
        if self.archived:
            self.set_archived(False)
        message = {"id": new_id(), "channel_id": self.id, "type": 0, "author": by, "flags": 0}
        message |= {"timestamp": now(), "edited_timestamp": None, "pinned": False, "tts": False}
        message |= {"embeds": [], "components": [], **_content(text)}
        message["attachments"] = [self.discord.attach(*file) for file in files]
        if reply_to:
            reference = {"channel_id": reply_to["channel_id"], "message_id": reply_to["id"]}
            message |= {"type": REPLY, "message_reference": {"type": 0} | reference}
            message["referenced_message"] = reply_to
        message |= more
        self.messages[message["id"]] = message
        self.deliver(message)
        return message

    def deliver(self, message):
        self.discord.check_payload("MessageResponse", message)
        self._dispatch("MESSAGE_CREATE", message)

    def edit(self, message, text):
        message |= _content(text) | {"edited_timestamp": now()}
        self._dispatch("MESSAGE_UPDATE", message)

    def react(self, message, *, by=MEMBER, emoji="👍"):
        reaction = {"user_id": by["id"], "channel_id": self.id, "message_id": message["id"]}
        reaction |= {"emoji": {"id": None, "name": emoji}, "burst": False, "type": 0}
        reaction["message_author_id"] = message["author"]["id"]
        member = {"member": self.guild.member(by["id"])} if self.guild else {}
        self._dispatch("MESSAGE_REACTION_ADD", reaction | member)

    def press(self, message, label, *, by=MEMBER):
        """Returns the interaction's id."""
        buttons = [button for row in message["components"] for button in row["components"]]
        (command,) = [button["custom_id"] for button in buttons if button["label"] == label]
        press = {"id": new_id(), "type": 3, "application_id": APPLICATION, "version": 1}
        press |= {"token": self.discord.interaction_token, "channel_id": self.id}
        press |= {"message": message, "data": {"component_type": 2, "custom_id": command}}
        press |= {"member": self.guild.member(by["id"])} if self.guild else {"user": by}
        self._dispatch("INTERACTION_CREATE", press)
        return press["id"]

    def json(self):
        common = {"id": self.id, "type": self.type, "flags": 0}
        common["last_message_id"] = next(reversed(self.messages), None)
        if not self.guild:
            return common | {"recipients": [self.owner]}
        common |= {"guild_id": self.guild.id, "name": self.name}
        if self.parent:
            state = {"archived": self.archived, "archive_timestamp": self.archive_timestamp}
            common["thread_metadata"] = state | {"auto_archive_duration": 1440, "locked": False}
            common |= dict.fromkeys(["message_count", "total_message_sent"], len(self.messages))
            people = {"owner_id": self.owner["id"], "member_count": 1}
            return common | people | {"parent_id": self.parent.id}
        overwrites = [
            {"id": role, "type": 0, "allow": str(allow), "deny": str(deny)}
            for role, (allow, deny) in self.overwrites.items()
        ]
        voice = {"bitrate": 64000, "user_limit": 0} if self.type == VOICE else {}
        return common | voice | {"position": 0, "permission_overwrites": overwrites}

    def _dispatch(self, event, payload):
        if self.allows(VIEW):
            guild = {"guild_id": self.guild.id} if self.guild else {}
            self.discord.gateway.dispatch(event, payload | guild)


def _content(text):
    """Whether a token in code counts as a mention is not documented, so here it does."""
    return {
        "content": text,
        "mentions": [USERS[id] for id in set(re.findall(r"<@!?(\d+)>", text)) if id in USERS],
        "mention_roles": list(set(re.findall(r"<@&(\d+)>", text))),
        "mention_everyone": "@everyone" in text,
    }
