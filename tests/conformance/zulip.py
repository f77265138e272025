"""Zulip, for the conformance suite."""

from itertools import count

from tests.conformance.driver import RETRY_AFTER, Driver, Place, Said, Shown
from tests.standins.server import Record
from tests.standins.zulip import Zulip
from tests.standins.zulip.organisation import ME, MEMBER, ON_CALL, OTHER_BOT, STAFF, STRANGER
from tests.standins.zulip.server import MESSAGE_LIMIT

_PEOPLE = {"member": MEMBER, "stranger": STRANGER, "bot": OTHER_BOT}
_WRONG_KEY = "a0wrong0key0for0the0bot"


class _Watched(Zulip):
    """Keeps what people see of the bot's messages."""

    def __init__(self):
        super().__init__()
        self.shown = Record()

    def add(self, to, topic, content, sender):
        message = super().add(to, topic, content, sender)
        if sender == ME:
            self.shown.append(Shown(str(message.id), _place(message), **self._look(message)))
        return message

    def edit(self, message, content):
        super().edit(message, content)
        for shown in self.shown:
            if shown.id == str(message.id):
                vars(shown).update(self._look(message))

    def _look(self, message):
        look = vars(message.shown)
        files = [self.uploads[link] for link in look["links"] if link in self.uploads]
        return look | {"size": len(message.content), "files": files}


def _place(message):
    if message.channel:
        return Place(str(message.channel.id), message.topic)
    return Place(str(next(person for person in message.people if person != ME)))


class ZulipDriver(Driver):
    platform = "zulip"
    can = frozenset(
        {"history", "opens_threads", "reconciles", "replies", "seen", "visibility_lookup"}
    )
    message_limit = MESSAGE_LIMIT
    group = str(STAFF)
    pinging = (
        f"@**Member** @**Member|{MEMBER}** @**|{MEMBER}** (@*on-call*) @**all** @**topic** "
        "\\@\\*\\*all\\*\\* @\x02**everyone**\n\n```spoiler\n@**channel**\n```\n\n"
        "- item\n  ```\n  @**stream**\n\n  ```"
    )
    wrong_token_advice = "API key of an active generic bot"

    async def __aenter__(self):
        self.zulip = await _Watched().__aenter__()
        self.posts, self.seen = self.zulip.shown, self.zulip.seen
        self.secrets = [self.zulip.key, _WRONG_KEY]
        self._topics = (f"topic {number}" for number in count())
        return self

    async def __aexit__(self, *exception):
        await self.zulip.__aexit__(*exception)

    def room(self, *, wrong_token=False):
        return self.zulip.room(_WRONG_KEY if wrong_token else None)

    def user(self, person):
        return str(_PEOPLE[person])

    async def chat(self, *, public=False):
        return Place(str(self.zulip.channel(private=not public).id))

    async def thread(self, chat):
        return (await self.say(chat, "Something to discuss.")).conversation

    async def direct(self, person):
        return Place(self.user(person))

    async def say(self, place, text, *, by="member", reply_to=None, images=()):
        zulip = self.zulip
        if reply_to:
            link = f"{zulip.origin}/#narrow/channel/{place.chat}/topic/x/near/{reply_to.id}"
            text = f"@_**Summons|{ME}** [said]({link}):\n```quote\n{reply_to.text}\n```\n{text}"
        text += "".join(f"\n[image.png]({zulip.upload('image.png', data)})" for data in images)
        channel = zulip.channels.get(int(place.chat))
        topic = (place.thread or next(self._topics)) if channel else ""
        message = zulip.say(channel or [ME], topic, text, by=_PEOPLE[by])
        return Said(str(message.id), place, _place(message))

    async def edit(self, message, text):
        self.zulip.edit(self._message(message), text.replace("{bot}", "@**Summons**"))

    async def react(self, message, *, by="member"):
        self.zulip.react(self._message(message), by=_PEOPLE[by])

    async def replay(self, message):
        self.zulip.announce(self._message(message))

    async def leave_group(self, person):
        self.zulip.groups[ON_CALL][0].remove(_PEOPLE[person])

    async def make_public(self, chat):
        self.zulip.make_public(self.zulip.channels[int(chat.chat)])

    def fail(self, call, fault, *, times=1, chat=None):
        to = chat and int(chat.chat)
        self.zulip.fail(call, fault, times=times, to=to, retry_after=RETRY_AFTER)

    def faults_left(self):
        return len(self.zulip.faults)

    def revoke_token(self, revoked=True):
        self.zulip.key = "replaced" if revoked else self.secrets[0]

    async def cut(self):
        self.zulip.reachable = False
        self.zulip.expire_queues()

    async def mend(self):
        self.zulip.reachable = True

    def caught_up(self):
        return self.zulip.caught_up()

    def _message(self, message):
        return self.zulip.messages[int(message.id)]
