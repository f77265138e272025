"""Pins and delegation in a response's thread."""

from tests.standins.model import call
from tests.tools.crew import may

AGENTS = '[agents.main]\n[agents."main/research"]\n[agents.oncall]\n'


async def test_the_thread_lets_nobody_pin_what_the_room_would_not(team, summons):
    await team.start(AGENTS, agent="oncall")
    await team.fate("a")
    [thread] = team.threads()
    for pin in ("@oncall", "@", "#mine", "#"):
        await team.mention(pin, thread, by="stranger")
    await team.mention("@oncall", thread)
    await team.settle()
    assert len(team.posts("A pin holds for the whole chat")) == 5
    assert not await summons.sql("SELECT FROM pins")
    await team.mention("#mine", thread)
    await team.posted("Pinned to the topic mine")


async def test_a_delegated_turn_works_on_the_responses_branch(team, model, shop, summons):
    model.script(call("delegate_group", group="research", prompt="look"))
    await team.start(AGENTS + shop + may("delegate_group"), target="shop", branch="main")
    await team.fate("a")
    assert await summons.sql("SELECT branch FROM runs") == [("main",)] * 2
