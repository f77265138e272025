import re

from markdown_it import MarkdownIt

from tests.conformance.driver import RETRY_AFTER, Driver, Place, Said, Shown
from tests.standins.discord import BOT, MEMBER, OTHER_BOT, STRANGER, Discord
from tests.standins.discord.rest import units
from tests.standins.discord.world import TEXT
from tests.standins.server import Record

_PEOPLE = {"member": MEMBER, "stranger": STRANGER, "bot": OTHER_BOT}
_OPERATIONS = {
    "post": "create_message",
    "member": "get_guild_member",
    "visibility": "get_channel",
    "history": "list_messages",
}
_WRONG_TOKEN = "token.that-was.reset"
_PINGS = {"users": r"<@!?\d+>", "roles": r"<@&\d+>", "everyone": "@everyone|@here"}

# Close to Discord's dialect, which has no tables, images or HTML.
_markdown = MarkdownIt("commonmark", {"html": False}).disable("image")


class DiscordDriver(Driver):
    platform = "discord"
    can = frozenset(
        {"buttons", "history", "opens_threads", "reconciles", "replies", "seen"}
        | {"visibility_lookup"}
    )
    message_limit = 2000
    wrong_token_advice = "Reset Token"

    def __init__(self):
        self.discord = Discord()
        self.discord.retry_after = RETRY_AFTER
        self.discord.on_post = self._show
        self.discord.on_reaction = self._note_reaction
        self.guild = self.discord.guild()
        self.group = self.guild.role("engineers", MEMBER)["id"]
        self.pinging = f"<@{MEMBER['id']}>, <@!{MEMBER['id']}>, <@&{self.group}>, @everyone, @here"
        self.posts, self.seen = Record(), Record()
        self.secrets = [self.discord.token, self.discord.interaction_token, _WRONG_TOKEN]
        self._shown = {}

    async def __aenter__(self):
        await self.discord.__aenter__()
        return self

    async def __aexit__(self, *exception):
        await self.discord.__aexit__(*exception)

    def room(self, *, wrong_token=False):
        return self.discord.room(self.guild, _WRONG_TOKEN if wrong_token else None)

    def user(self, person):
        return _PEOPLE[person]["id"]

    async def chat(self, *, public=False):
        return Place(self.guild.channel(public=public).id)

    async def thread(self, chat):
        return Place(chat.chat, self.channel(chat).thread().id)

    async def direct(self, person):
        return Place(self.discord.direct(_PEOPLE[person]).id)

    async def say(self, place, text, *, by="member", reply_to=None, images=()):
        channel = self.channel(place)
        message = channel.say(
            _typed(text),
            by=_PEOPLE[by],
            reply_to=reply_to and self.message(reply_to),
            files=[("image.png", "image/png", image) for image in images],
        )
        conversation = Place(place.chat, message["id"]) if channel.type == TEXT else place
        return Said(message["id"], place, conversation)

    async def edit(self, message, text):
        self.channel(message.place).edit(self.message(message), _typed(text))

    async def react(self, message, *, by="member"):
        self.channel(message.place).react(self.message(message), by=_PEOPLE[by])

    async def press(self, message, label):
        press = self.channel(message.place).press(self.message(message), label)
        await self.discord.answered.first(press.__eq__)

    async def replay(self, message):
        self.channel(message.place).deliver(self.message(message))

    async def leave_group(self, person):
        self.guild.members[self.user(person)].remove(self.group)

    async def make_public(self, chat):
        self.channel(chat).make_public()

    def fail(self, call, fault, *, times=1, chat=None):
        channel = chat and self.channel(chat)
        self.discord.fail(_OPERATIONS[call], fault, times=times, channel=channel)

    def faults_left(self):
        return len(self.discord.faults)

    def revoke_token(self, revoked=True):
        self.discord.token = "replaced" if revoked else self.secrets[0]

    async def cut(self):
        self.discord.gateway.cut()

    async def mend(self):
        self.discord.gateway.reachable = True

    def caught_up(self):
        return self.discord.gateway.caught_up

    def channel(self, place):
        return self.discord.channels[place.thread or place.chat]

    def message(self, message):
        return self.channel(message.place).messages[message.id]

    def _note_reaction(self, message, emoji):
        if emoji == "👀":
            self.seen.append(message["id"])

    def _show(self, channel, message, request):
        allowed = request.get("allowed_mentions", {"parse": _PINGS, "replied_user": True})
        content = message["content"]
        shown = Shown(
            message["id"],
            Place(channel.parent.id, channel.id) if channel.parent else Place(channel.id),
            size=units(content),
            pings=[ping for kind in allowed["parse"] for ping in re.findall(_PINGS[kind], content)],
            files=[self.discord.attachments[each["id"]] for each in message["attachments"]],
            buttons=[each["label"] for row in message["components"] for each in row["components"]],
        )
        if "message_reference" in request and allowed.get("replied_user"):
            shown.pings.append("the author of what it answers")
        _read(content, shown)
        if earlier := self._shown.get(shown.id):
            vars(earlier).update(vars(shown))
        else:
            self._shown[shown.id] = shown
            self.posts.append(shown)


def _typed(text):
    return text.replace("{bot}", f"<@{BOT['id']}>")


def _read(content, shown):
    blocks = []
    for block in _markdown.parse(content):
        if block.type == "fence":
            shown.code.append(block.content.removesuffix("\n"))
            blocks.append(shown.code[-1])
        elif block.type == "inline":
            text, bold = "", False
            for token in block.children:
                bold = {"strong_open": True, "strong_close": False}.get(token.type, bold)
                text += "\n" if token.tag == "br" else token.content
                shown.bold += [token.content] if bold and token.content else []
                shown.links += [token.attrs["href"]] if token.type == "link_open" else []
            blocks.append(text)
    shown.text = "\n".join(blocks)
