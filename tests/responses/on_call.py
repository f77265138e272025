"""A team with a response, `pager`, whose channel the room itself does not serve."""

import json

from summons_store import deliveries
from tests.conformance.driver import Place
from tests.conformance.team import Team
from tests.hooks.serving import post
from tests.instance import until

SECRET = "the-secret-of-the-pager"
TOKEN = "url-of-the-pager"
INSTRUCTIONS = "Find the cause."


def table(name="pager", **options):
    """An option that is None is left out."""
    lines = (f"{key} = {json.dumps(value)}" for key, value in options.items() if value is not None)
    return "\n".join([f"[responses.{name}]", *lines, ""])


class OnCall(Team):
    def __init__(self, driver, summons, chat, alerts):
        super().__init__(driver, summons, chat)
        self.alerts = alerts

    def config(self, more="", **options):
        usual = {"source": "custom", "secret": SECRET, "token": TOKEN, "instructions": INSTRUCTIONS}
        usual |= {"room": "team", "channel": self.alerts.chat}
        room = self.toml(allow=f"user:{self.driver.user('member')}")
        return room + table(**usual | options) + more

    async def start(self, more="", **options):
        await self.summons.start(self.config(more, **options))

    async def send(self, key, status="firing", **fields):
        body = json.dumps({"status": status, "key": key, "title": key} | fields)
        answer = await post(self.summons, TOKEN, body, {"Authorization": f"Bearer {SECRET}"})
        assert answer[0] == 202, answer

    async def fate(self, key, status="firing", **fields):
        """Send one request, and wait until all that follows from it is over."""
        before = len(await self.fates())
        await self.send(key, status, **fields)
        fate = (await self.fates(before + 1))[-1]
        await self.summons.settle()
        return fate

    async def fates(self, count=0):
        async def log():
            return await deliveries.newest(self.summons.runtime.store, None, 100_000)

        async def long_enough():
            return len(await log()) >= count

        await until(long_enough)
        return [f"{entry.fate} {entry.rule}".strip() for entry in reversed(await log())]

    async def all_listed(self):
        async def nothing_owed():
            return not await deliveries.debts(self.summons.runtime.store)

        await self.summons.hurry(nothing_owed)
        await self.summons.settle()

    async def close_runs(self):
        await self.summons.settle()
        self.summons.clock.skip(minutes=61)

        async def closed():
            return not await self.summons.sql("SELECT FROM runs WHERE state <> 'closed'")

        await until(closed)
        await self.summons.settle()

    def thread_under(self, post):
        return Place(post.place.chat, post.place.thread or post.id)

    def threads(self):
        """One for each opening line."""
        return [self.thread_under(post) for post in self.posts("On it")]
