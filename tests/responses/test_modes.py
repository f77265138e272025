"""Which conversation a request belongs to."""

import aiohttp
import pytest

from tests.hooks.serving import post
from tests.instance import ADMIN_TOKEN

on_telegram = pytest.mark.parametrize("driver", ["telegram"], indirect=True)


async def run_pages(summons):
    pages, admin = [], {"Authorization": f"Bearer {ADMIN_TOKEN}"}
    for (id,) in await summons.sql("SELECT id FROM runs ORDER BY started_at"):
        async with aiohttp.request("GET", f"{summons.url}/runs/{id}", headers=admin) as response:
            pages.append(await response.text())
    return pages


async def test_per_alert(team):
    await team.start()
    fates = [await team.fate("a"), await team.fate("b"), await team.fate("a", summary="worse")]
    assert fates == ["started", "started", "joined"]
    assert team.posts("worse")[0].place == team.threads()[0] != team.threads()[1]


async def test_per_request_knows_a_retry_from_a_later_request(team, clock):
    await team.start(conversation="per-request")
    assert [await team.fate("a"), await team.fate("a")] == ["started", "repeat"]
    clock.skip(minutes=6)
    assert [await team.fate("a"), await team.fate("a", summary="x")] == ["started", "started"]
    assert await team.fate("a", "resolved") == "joined"
    assert len(set(team.threads())) == 3
    assert team.posts("Resolved")[0].place == team.threads()[-1]


async def test_a_delivery_that_its_sender_names_is_decided_once(team):
    await team.start('[responses.pager.fields]\ndelivery_id = "id"\n', conversation="per-request")
    for id in ("1", "1", "2"):
        await team.send("a", id=id)
    assert await team.fates(2) == ["started", "started"]
    assert await team.summons.sql("SELECT requests FROM deliveries ORDER BY position") == [
        (2,),
        (1,),
    ]


async def test_shared_while_it_is_open(team):
    await team.start(conversation="shared")
    assert [await team.fate("a"), await team.fate("b")] == ["started", "joined"]
    assert await team.fate("never seen", "resolved") == "joined"
    await team.close_runs()
    assert [await team.fate("c"), await team.fate("b", "resolved")] == ["started", "listed"]
    first, second = team.threads()
    assert (await team.posted("Resolved: b")).place == first != second


async def test_one_thread_outlives_its_runs_and_follows_the_channel(team, model):
    other = await team.driver.chat()
    await team.start(one_thread=True)
    model.script("Monday's findings.")
    assert [await team.fate("a"), await team.fate("b")] == ["started", "joined"]
    await team.close_runs()
    assert await team.fate("c") == "started"
    assert len(set(team.threads())) == 1
    assert "Monday's findings." in model.requests[-1].text

    await team.close_runs()
    await team.summons.apply(team.config(one_thread=True, channel=other.chat))
    await team.fate("d")
    assert team.threads()[-1].chat == other.chat
    assert "Monday's findings." not in model.requests[-1].text


async def test_a_plain_run_takes_one_turn_and_posts_nothing(team, model):
    await team.start(conversation="none")
    model.script("The first.", "The second.")
    assert [await team.fate("a"), await team.fate("a", summary="x")] == ["started", "started"]
    assert await team.fate("a", "update") == "unmatched"
    assert await team.summons.sql("SELECT outcome FROM runs") == [("finished",)] * 2
    first, second = await run_pages(team.summons)
    assert "The first." in first
    assert "The second." in second
    assert team.driver.posts == []


async def test_with_no_room_all_is_on_the_run_page(team, model, shop):
    await team.start(shop, room=None, channel=None, target="shop")
    model.script("Found it.")
    assert [await team.fate("a"), await team.fate("a", summary="worse")] == ["started", "joined"]
    await team.close_runs()
    await team.fate("a", "resolved")
    await team.all_listed()
    await team.fate("a")
    first, second = await run_pages(team.summons)
    assert all(text in first for text in ("Found it.", "worse", "Resolved: a"))
    [(id,)] = await team.summons.sql("SELECT id FROM runs WHERE state = 'closed'")
    assert f"/runs/{id}" in second
    assert team.driver.posts == []


@on_telegram
async def test_a_group_is_the_thread(team, model):
    await team.start(conversation="shared")
    assert [await team.fate("a"), await team.fate("b")] == ["started", "joined"]
    await team.mention("look closer", team.alerts, by="stranger")
    await team.settle()
    assert "look closer" in model.requests[-1].last
    await team.close_runs()
    assert await team.fate("a", "resolved") == "listed"
    await team.posted("Resolved: a")
    assert await team.fate("a") == "started"
    assert {post.place for post in team.driver.posts} == {team.alerts}


@on_telegram
async def test_a_served_group_is_the_rooms_again_once_the_run_has_closed(team):
    await team.start(conversation="shared", channel=team.chat.chat)
    await team.fate("a")
    await team.mention("during", by="stranger")
    await team.settle()
    await team.close_runs()
    await team.mention("after", by="stranger")
    await team.mention("after")
    await team.settle()
    fates = [fate for fate in await team.summons.fates(4) if fate != "observed"]
    assert fates == ["started", "joined", "refused not-allowed", "started"]

    assert await team.fate("b") == "started"  # beside the member's run, not in it
    assert await team.summons.sql("SELECT origin, side, state FROM runs ORDER BY started_at") == [
        ("responses.pager", False, "closed"),
        ("rooms.team", False, "open"),
        ("responses.pager", True, "closed"),
    ]


async def test_a_plain_hook_is_one_public_session_that_takes_no_commands(start, model):
    summons = await start(
        '[hooks.ci]\ntoken = "url-of-the-hook"\n[chat_links.ci]\nprivate = true\n'
    )
    model.script("Build noted.")
    for count, text in enumerate(("the build failed", "/new", "#topic", "/stop"), 1):
        assert (await post(summons, "url-of-the-hook", text))[0] == 202
        await summons.fates(count)
        await summons.settle()
        assert text in model.requests[-1].last
    assert await summons.fates(4) == ["started", "joined", "joined", "joined"]
    assert await summons.sql("SELECT audience FROM sessions") == [("public",)]
    assert await summons.sql("SELECT origin, target FROM runs") == [("hooks.ci", None)]
    assert "Build noted." in (await run_pages(summons))[0]
