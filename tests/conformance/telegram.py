from tests.conformance.driver import RETRY_AFTER, Driver, Place, Said, Shown
from tests.standins.server import Record
from tests.standins.telegram import MEMBER, OTHER_BOT, STRANGER, Telegram
from tests.standins.telegram.texts import units

_PEOPLE = {"member": MEMBER, "stranger": STRANGER, "bot": OTHER_BOT}
_METHODS = {"post": "sendMessage", "member": "getChatMember"}
_WRONG_TOKEN = "4242:a-token_that_was_revoked"


class TelegramDriver(Driver):
    platform = "telegram"
    can = frozenset({"buttons", "replies"})
    message_limit = 4096
    pinging = "@member, **@mem**ber, @*member*, a/@member and [you](tg://user?id=101)"
    wrong_token_advice = "@BotFather"

    def __init__(self):
        self._telegram = Telegram()
        self._telegram.retry_after = RETRY_AFTER
        self._telegram.on_post = self._show
        self._group = self._telegram.group()
        self._shown = {}
        self.group = str(self._group.id)
        self.posts, self.seen = Record(), Record()
        self.secrets = [Telegram.token, _WRONG_TOKEN]

    async def __aenter__(self):
        await self._telegram.__aenter__()
        return self

    async def __aexit__(self, *exception):
        await self._telegram.__aexit__(*exception)

    def room(self, *, wrong_token=False):
        token = _WRONG_TOKEN if wrong_token else Telegram.token
        return f'platform = "telegram"\ntoken = "{token}"\napi_url = "{self._telegram.origin}"\n'

    def user(self, person):
        return str(_PEOPLE[person]["id"])

    async def chat(self, *, public=False):
        return Place(str(self._telegram.group(public=public).id))

    async def thread(self, chat):
        return Place(chat.chat, str(self._chat(chat).open_topic()))

    async def direct(self, person):
        return Place(str(self._telegram.direct(_PEOPLE[person]).id))

    async def say(self, place, text, *, by="member", reply_to=None, images=()):
        chat = self._chat(place)
        options = {"by": _PEOPLE[by], "topic": int(place.thread or 0)}
        options["reply_to"] = reply_to and int(reply_to.id)
        if images:
            message = chat.album(text, images, as_files=True, **options)[0]
        else:
            message = chat.say(text, **options)
        return Said(str(message["message_id"]), place, place)

    async def edit(self, message, text):
        self._chat(message.place).edit(int(message.id), text)

    async def react(self, message, *, by="member"):
        self._chat(message.place).react(int(message.id), by=_PEOPLE[by])

    async def press(self, message, label):
        chat = self._chat(message.place)
        query = chat.press(next(post for post in chat.posts if str(post.id) == message.id), label)
        await self._telegram.answered.first(query.__eq__)

    async def replay(self, message):
        chat = self._chat(message.place)
        chat.deliver(chat.messages[int(message.id)])

    async def leave_group(self, person):
        self._group.members.remove(_PEOPLE[person]["id"])

    async def make_public(self, chat):
        self._chat(chat).make_public()

    def fail(self, call, fault, *, times=1, chat=None):
        self._telegram.fail(_METHODS[call], fault, times=times, chat=chat and self._chat(chat))

    def faults_left(self):
        return len(self._telegram.faults)

    def revoke_token(self, revoked=True):
        self._telegram.token = "replaced" if revoked else self.secrets[0]

    async def cut(self):
        self._telegram.cut()

    async def mend(self):
        self._telegram.reachable = True

    def caught_up(self):
        return self._telegram.caught_up

    def _chat(self, place):
        return self._telegram.chats[int(place.chat)]

    def _show(self, post):
        shown = Shown(
            str(post.id),
            Place(str(post.chat), str(post.topic or "")),
            text=post.text,
            size=units(post.text),
            bold=post.marked("bold"),
            links=post.links,
            code=post.marked("pre"),
            pings=post.pings,
            files=[file for file in (post.photo, post.document) if file],
            buttons=list(post.buttons),
        )
        if earlier := self._shown.get((post.chat, post.id)):
            vars(earlier).update(vars(shown))
        else:
            self._shown[post.chat, post.id] = shown
            self.posts.append(shown)
