"""Limits bound threads, posts and model turns, and hide no alert."""

import asyncio
import re

import pytest

from summons_core import limits
from tests.standins.model import Fail, call


def named(team):
    """Every alert's name that people can read, in a post or its file."""
    posts = team.driver.posts
    texts = [post.text for post in posts] + [f.decode() for post in posts for f in post.files]
    return re.findall(r"alert-\d+", "\n".join(texts))


async def send_all(team, count, status):
    for first in range(0, count, 50):
        await asyncio.gather(*(team.send(f"alert-{n}", status) for n in range(first, first + 50)))


@pytest.mark.parametrize(
    ("driver", "mode", "runs"),
    [("slack", "per-alert", 3), ("slack", "shared", 1), ("telegram", "shared", 1)],
    indirect=["driver"],
)
async def test_a_storm_is_a_few_posts_that_name_every_alert(team, model, mode, runs):
    await team.start(max_open=3, conversation=mode)
    await send_all(team, 400, "firing")
    await send_all(team, 400, "resolved")
    fates = await team.fates(800)
    await team.all_listed()
    assert sorted(named(team)) == sorted([f"alert-{n}" for n in range(400)] * 2)
    assert fates.count("started") == len(team.threads()) == runs
    attended = 2 * (limits.ALERTS_PER_RUN if mode == "shared" else runs)
    assert sum(fate.startswith("listed") for fate in fates) == 800 - attended
    assert len(model.requests) <= attended
    assert len(team.driver.posts) - len(model.requests) - attended < 40
    assert len(team.posts("More alerts")) == (mode == "per-alert")


async def test_overflow_is_one_thread_until_the_storm_is_long_over(team, model):
    await team.start(max_open=1, quiet_minutes=[600, 600])
    await team.fate("a")
    assert await team.fate("b", summary="3% left") == "listed max-open"
    assert await team.fate("b", summary="3% left") == "repeat"
    overflow = team.thread_under(await team.posted("More alerts"))
    await team.mention("look into b", overflow, by="stranger")
    await team.settle()
    assert "3% left" in model.requests[-1].last
    assert [await team.fate("c"), await team.fate("b", "resolved")] == ["listed max-open", "listed"]
    await team.all_listed()
    assert {team.posts(text)[0].place for text in ("3% left", "🔥 c", "Resolved: b")} == {overflow}

    team.summons.clock.skip(minutes=61)
    await team.fate("d")
    assert len(team.posts("More alerts")) == 2


async def test_what_a_restart_finds_unlisted_is_listed_once(team, summons):
    await team.start(max_open=1)
    await team.fate("a")
    await team.fate("alert-0")
    await team.all_listed()
    await summons.restart(services=["hooks", "router"])
    await team.send("alert-1")
    assert (await team.fates(3))[-1] == "listed max-open"
    assert named(team) == ["alert-0"]
    await summons.restart()
    await team.all_listed()
    assert named(team) == ["alert-0", "alert-1"]


@pytest.mark.parametrize("finishes", [False, True])
async def test_a_flapping_alert_has_bounded_turns_and_ends_on_its_last_state(team, model, finishes):
    await team.start()
    if finishes:
        model.default = call("finish", summary="Nothing to do.")
    for _ in range(20):
        await team.fate("a")
        await team.fate("a", "resolved")
    await team.all_listed()
    assert len(model.requests) == limits.ALERT_TURNS_PER_HOUR
    assert "listed chatty" in await team.fates()
    assert sum(post.text.count("Resolved: a") for post in team.driver.posts) == 20
    assert "Resolved" in re.findall("🔥|Resolved", team.driver.posts[-1].text)[-1]
    await team.close_runs()
    assert await team.fate("a") == "started"


async def test_a_chatty_alerts_resolution_still_reaches_its_agent(team, model):
    await team.start()
    for number in range(limits.ALERT_TURNS_PER_HOUR + 3):
        last = await team.fate("a", summary=f"change {number}.")
    assert (last, await team.fate("a", "resolved")) == ("listed chatty", "joined")
    assert "has resolved" in model.requests[-1].last
    changes = [i for i, post in enumerate(team.driver.posts) if "change" in post.text]
    assert max(changes) < team.driver.posts.index(team.posts("Resolved: a")[0])


async def test_past_runs_per_hour_the_alert_is_still_posted(team, model):
    await team.start(runs_per_hour=1)
    await team.fate("a")
    assert await team.fate("b", summary="3% left") == "listed runs-per-hour"
    assert "runs_per_hour is reached" in (await team.posted("3% left")).text
    assert len(model.requests) == 1


async def test_an_owner_without_the_code_gets_the_alert_posted_and_no_run(team, model, shop):
    await team.start(shop, target="shop", owner="slack:user/U0OWNER")
    assert await team.fate("a", summary="3% left") == "listed owner-repo"
    assert "shop" not in (await team.posted("3% left")).text
    assert model.requests == []


async def test_with_the_budget_spent_the_alert_is_still_posted(team, model):
    await team.start(budget_per_day=0)
    await team.fate("a", summary="3% left")
    assert [team.posts("budget")[0].place] == team.threads()
    assert (len(team.posts("3% left")), model.requests) == (1, [])


async def test_with_the_model_down_the_alert_and_its_resolution_are_still_posted(team, model):
    await team.start()
    model.default = Fail(503)
    await team.send("a", summary="3% left")
    await team.send("a", "resolved")
    await team.posted("3% left")
    await team.posted("Resolved: a")
    assert [(await team.posted_in_time("503")).place] == team.threads()
