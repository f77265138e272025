"""A Telegram room with an operator, a folder admin and a member; and strangers at its door."""

import asyncio
import re
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp

from summons_cli.registry import SERVICES
from summons_core.resources import ADMIN, Grant
from summons_service import granting
from tests.instance import until
from tests.standins.telegram import MEMBER


def person(id, role="stranger"):
    return {"id": id, "is_bot": False, "first_name": role.title(), "username": f"{role}{id}"}


def principal(who):
    return f"telegram:user/{who['id']}"


def grant(who, action, scope="**", effect="allow"):
    return (
        f'[[grants]]\nprincipal = "{principal(who)}"\naction = "{action}"\n'
        f'scope = "{scope}"\neffect = "{effect}"\n'
    )


def strangers(count):
    return [person(200 + number) for number in range(count)]


OPERATOR, FOLDER_ADMIN = person(110, "operator"), person(111, "admin")
IN_CHARGE = grant(OPERATOR, "admin")
AGENTS = '[agents.main]\npersona = "You are main."\n[agents.guide]\npersona = "You are guide."\n'


async def fetch(method, link):
    async with aiohttp.request(method, link) as response:
        return response.status, await response.text()


def link_in(text):
    return re.search(r"http\S+/invite/\w+", text)[0]


async def code_from(link):
    status, page = await fetch("POST", link)
    assert status == 200, page
    return re.search('id="code">(.+?)<', page)[1]


class House:
    """Its group is routed to `guide`, which is not one of the room's agents."""

    def __init__(self, telegram, summons):
        self.telegram = telegram
        self.summons = summons
        self.group = telegram.group()

    def toml(self, grants=IN_CHARGE, *, room=""):
        route = f'[[routes]]\nmatch = "chat_jid={self.group.jid}"\nagent = "guide"\n'
        return (
            self.telegram.toml(self.group, allow=f"user:{MEMBER['id']}")
            + f"{room}{AGENTS}{route}{grants}"
            + grant(FOLDER_ADMIN, "admin", "guide/**")
        )

    async def start(self):
        self.telegram.direct(OPERATOR)
        await self.summons.start(self.toml())
        return self

    async def order(self, text, *, by=OPERATOR):
        """The reply in the group."""
        message = self.group.say(text, by=by)["message_id"]
        posts = await until(lambda: [p for p in self.group.posts if p.reply_to == message])
        return posts[0].text

    async def invite(self, arguments=""):
        """Its id and its link."""
        id = re.search(r"Made invite (\w+)", await self.order(f"/invite {arguments}"))[1]
        post = await self.telegram.posted(id, chat=self.telegram.direct(OPERATOR))
        return id, link_in(post.text)

    def write(self, who, text="hello"):
        return self.telegram.direct(who).say(text, by=who)

    async def ask(self, who, text="hello"):
        """All that one direct message brings in answer."""
        before = len(self.heard(who))
        await self.settle(self.write(who, text))
        return "\n".join(self.heard(who)[before:])

    def heard(self, who):
        return [post.text for post in self.telegram.direct(who).posts]

    async def settle(self, *messages):
        await self.decided(messages)
        await self.summons.settle()

    async def decided(self, messages):
        for message in messages:
            chat, id = self.telegram.chats[message["chat"]["id"]].jid, str(message["message_id"])
            sql = "SELECT FROM messages WHERE chat = $1 AND id = $2"
            await until(lambda arguments=(sql, chat, id): self.summons.sql(*arguments))

    @asynccontextmanager
    async def two_replicas(self, rush):
        """The messages of `rush` pile up while onboarding is down; then two replicas start."""
        await self.summons.restart(services=[name for name in SERVICES if name != "onboarding"])
        await self.decided(rush())
        async with AsyncExitStack() as stack:
            replicas = [self.summons.replica() for _ in range(2)]
            for replica in replicas:
                stack.push_async_callback(replica.stop)
            await asyncio.gather(*(each.start(services=["onboarding"]) for each in replicas))
            yield
            await self.settle()
        await self.summons.restart()

    async def admitted(self, people):
        grants = (await self.summons.runtime.refresh()).grants
        return [who for who in people if grants.allows(principal(who), "interact", "guide")]

    async def revoke(self, who):
        runtime = self.summons.runtime
        given = Grant(principal=principal(who), action="interact", scope="guide")
        await runtime.commit(None, *granting.revoke(runtime, ADMIN, given))

    async def everything_stored(self):
        """Every row of every table, and every event."""
        tables = await self.summons.sql("SELECT tablename FROM pg_tables WHERE schemaname='public'")
        rows = [await self.summons.sql(f"SELECT * FROM {table}") for (table,) in tables]
        return repr([rows, await self.stream("SUMMONS_EVENT")])

    async def stream(self, name):
        jetstream = self.summons.runtime.bus.jetstream
        state = (await jetstream.stream_info(name)).state
        numbers = range(state.first_seq, state.first_seq + state.messages)
        return [await jetstream.get_msg(name, number) for number in numbers]
