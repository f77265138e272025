from tests.conformance.driver import RETRY_AFTER, Driver, Place, Said, Shown
from tests.standins.server import Record
from tests.standins.slack import GROUP, MEMBER, OTHER_BOT, STRANGER, Slack
from tests.standins.slack.posts import TEXT_BYTES

_PEOPLE = {"member": MEMBER, "stranger": STRANGER, "bot": OTHER_BOT}
_METHODS = {
    "post": "chat.postMessage",
    "member": "usergroups.users.list",
    "visibility": "conversations.info",
    "history": "conversations.history conversations.replies",
}
_WRONG_TOKEN = "xoxb-that-was-revoked"


class SlackDriver(Driver):
    platform = "slack"
    can = frozenset(
        {"buttons", "history", "opens_threads", "reconciles", "seen", "visibility_lookup"}
    )
    message_limit = TEXT_BYTES
    group = GROUP
    pinging = (
        f"<@{MEMBER}> <!channel> <!here|here> <!subteam^{GROUP}> @member @everyone [y](!channel) "
        f"&lt;!channel&gt; `<@{MEMBER}>` [a> <!here](https://example.com/><!channel>)\n\n"
        "```\n<!everyone>\n```"
    )
    wrong_token_advice = "Bot User OAuth Token"

    def __init__(self):
        self._slack = Slack()
        self._slack.retry_after = RETRY_AFTER
        self._slack.on_post = self._show
        self._shown = {}
        self.posts, self.seen = Record(), self._slack.seen
        self.secrets = [self._slack.token, self._slack.app_token, Slack.ticket, _WRONG_TOKEN]

    async def __aenter__(self):
        await self._slack.__aenter__()
        return self

    async def __aexit__(self, *exception):
        await self._slack.__aexit__(*exception)

    def room(self, *, wrong_token=False):
        return self._slack.room(token=_WRONG_TOKEN if wrong_token else None)

    def user(self, person):
        return _PEOPLE[person]

    async def chat(self, *, public=False):
        return Place(self._slack.channel("channel" if public else "group").id)

    async def thread(self, chat):
        return Place(chat.chat, self._channel(chat).say("A new thread."))

    async def unseen_thread(self, chat):
        """Like one from before the bot was invited."""
        return Place(chat.chat, self._channel(chat).say("An old thread.", quietly=True))

    async def direct(self, person):
        return Place(self._slack.direct(_PEOPLE[person]).id)

    async def say(self, place, text, *, by="member", reply_to=None, images=()):
        channel, files = self._channel(place), [("image.png", image) for image in images]
        ts = channel.say(text, by=_PEOPLE[by], thread=place.thread, files=files)
        in_place = place.thread or channel.type == "im"
        return Said(ts, place, place if in_place else Place(place.chat, ts))

    async def edit(self, message, text):
        self._channel(message.place).edit(message.id, text)

    async def react(self, message, *, by="member"):
        self._channel(message.place).react(message.id, by=_PEOPLE[by])

    async def press(self, message, label):
        envelope = self._channel(message.place).press(message.id, label)
        await self._slack.sockets.acknowledged.first(envelope.__eq__)

    async def replay(self, message):
        self._channel(message.place).deliver(message.id, retry=1)

    async def leave_group(self, person):
        self._slack.groups[GROUP].remove(_PEOPLE[person])

    async def make_public(self, chat):
        self._channel(chat).type = "channel"

    def fail(self, call, fault, *, times=1, chat=None):
        self._slack.fail(_METHODS[call], fault, times=times, channel=chat and chat.chat)

    def faults_left(self):
        return len(self._slack.faults)

    def revoke_token(self, revoked=True):
        self._slack.token = "replaced" if revoked else self.secrets[0]

    async def cut(self):
        self._slack.sockets.cut()

    async def mend(self):
        self._slack.sockets.reachable = True

    def caught_up(self):
        return self._slack.sockets.caught_up

    def _channel(self, place):
        return self._slack.channels[place.chat]

    def _show(self, post):
        fields = dict(vars(post))
        ts, place = fields.pop("ts"), Place(fields.pop("channel"), fields.pop("thread"))
        if ts in self._shown:
            vars(self._shown[ts]).update(fields)
        else:
            self._shown[ts] = Shown(ts, place, **fields)
            self.posts.append(self._shown[ts])
