"""kill -9, of every kind of process, under a flow of mentions."""

import asyncio
import os
import random
import re
import signal
from contextlib import AsyncExitStack
from itertools import count

from summons_cli.private import server_pid
from tests.command import Daemon, run
from tests.instance import KEY, until
from tests.standins.model import Held, call


class Flow:
    """Numbered questions in several groups, and a model that answers each that is still open."""

    def __init__(self, telegram, model):
        self.groups = [telegram.group() for _ in range(6)]
        self.toml = telegram.toml(*self.groups) + model.toml
        self._telegram = telegram
        self._model = model
        self._asked = {}
        self._numbers = count()
        self._chance = random.Random(7)
        model.default = self._answer

    async def _answer(self, request):
        await asyncio.sleep(self._chance.uniform(0, 0.1))
        answered = re.findall(r"answer(\d+)\b", request.text)
        asked = re.findall(r"question(\d+)\b", request.text)
        assert len(asked) == len(set(asked))
        return " ".join(f"answer{number}" for number in asked if number not in answered)

    async def ask(self, questions):
        for _ in range(questions):
            group, number = self._chance.choice(self.groups), next(self._numbers)
            self._asked[number] = group.id
            group.say(f"{{bot}} question{number}")
            await asyncio.sleep(self._chance.uniform(0, 0.02))

    def _answers(self, chat):
        posts = (post.text for post in self._telegram.posts if post.chat == chat)
        return [int(n) for text in posts for n in re.findall(r"answer(\d+)", text)]

    async def all_answered(self, *, repeats_per_chat):
        def asked(group):
            return [number for number, chat in self._asked.items() if chat == group.id]

        await until(lambda: all({*asked(g)} <= {*self._answers(g.id)} for g in self.groups))
        for group in self.groups:
            assert list(dict.fromkeys(self._answers(group.id))) == asked(group)
            texts = [post.text for post in group.posts]
            assert len(texts) - len(set(texts)) <= repeats_per_chat


async def test_every_mention_is_answered_whatever_is_killed(tmp_path, telegram, model):
    flow = Flow(telegram, model)
    (tmp_path / "summons.toml").write_text(flow.toml)
    async with Daemon(tmp_path, "up") as daemon:
        for server in ("nats", "postgres"):
            await flow.ask(20)
            os.kill(server_pid(tmp_path / "data", server), signal.SIGKILL)
            await flow.ask(10)
            await flow.all_answered(repeats_per_chat=0)
        for with_descendants in (False, True):
            await flow.ask(20)
            await daemon.kill(with_descendants=with_descendants)
            await flow.ask(5)
            await daemon.start()
        # Telegram cannot say whether it took a post, so each kill may repeat the one in flight.
        await flow.all_answered(repeats_per_chat=2)


async def test_a_turn_resumes_from_its_last_step(tmp_path, telegram, model, shop):
    group = telegram.group()
    config = f'{telegram.toml(group)}target = "shop"\n{shop}{model.toml}'
    (tmp_path / "summons.toml").write_text(config)
    model.script(
        [call("reply", text="Looking."), call("shell", command="echo once >> log")],
        interrupted := Held("Never sent."),
        call("shell", command="cat log"),
        "Resumed.",
    )
    async with Daemon(tmp_path, "up") as daemon:
        group.say("{bot} work")
        await interrupted.reached()
        group.say("{bot} the follow-up")
        await until(lambda: telegram.caught_up)
        await daemon.kill(with_descendants=True)
        await daemon.start()
        await telegram.posted("Resumed.")
    assert model.requests[-1].text.count("once\n\n[exit code 0]") == 1
    assert "once\nonce" not in model.requests[-1].text
    assert model.requests[-1].text.count("the follow-up") == 1
    assert sum("Looking." in post.text for post in telegram.posts) == 1


async def test_separate_services_survive_each_other(
    tmp_path, telegram, model, database_url, nats_url
):
    flow = Flow(telegram, model)
    (tmp_path / "summons.toml").write_text(flow.toml)
    servers = {
        "SUMMONS_DATABASE_URL": database_url,
        "SUMMONS_NATS_URL": nats_url,
        "SUMMONS_KEY": KEY,
    }
    assert (await run(tmp_path, "apply", "summons.toml", **servers))[0] == 0
    names = ("telegram", "router", "router", "run", "run")
    daemons = [Daemon(tmp_path, "serve", name, **servers) for name in names]
    async with AsyncExitStack() as stack:
        await asyncio.gather(*map(stack.enter_async_context, daemons))
        for replica in (daemons[1], daemons[3]):
            await flow.ask(20)
            await replica.kill()
        await flow.ask(10)
        await flow.all_answered(repeats_per_chat=0)
