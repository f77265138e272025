"""Who may ask, and where, as the platform has it at that moment."""

import pytest

from tests.instance import until
from tests.standins.model import Held


async def test_group_membership_is_asked_for_every_mention(team, driver, model):
    await team.start(allow=f"group:{driver.group}")
    await team.mention("from a stranger", by="stranger")
    await team.mention("from a member")
    await team.posted("Noted.")
    await team.settle()
    posts = len(driver.posts)

    await driver.leave_group("member")
    await team.mention("from a former member")
    await team.settle()

    assert len(model.requests) == 1
    assert "says:\nfrom a member" in model.requests[0].last
    assert len(driver.posts) == posts == 2


@pytest.mark.parametrize("fault", ["rate_limit", "server_error"])
async def test_a_failed_group_check_admits_nobody_and_loses_nothing(
    team, driver, model, summons, fault
):
    await team.start(allow=f"group:{driver.group}")
    driver.fail("member", fault, times=3)
    await team.mention("from a stranger", by="stranger")
    await team.mention("from a member")

    await team.posted_in_time("Noted.")
    await team.settle()

    assert driver.faults_left() == 0
    assert len(model.requests) == 1
    assert "says:\nfrom a stranger" not in model.requests[0].text
    assert await summons.is_ready()


async def test_everyone_means_everyone_in_a_private_chat(team, driver, model):
    public, direct = await driver.chat(public=True), await driver.direct("stranger")
    await team.start(public)
    await team.mention(place=public)
    await driver.say(direct, "hello", by="stranger")
    await team.settle()
    assert not driver.posts

    await team.mention(by="stranger")
    await team.posted("Noted.")
    await driver.make_public(team.chat)
    await team.mention(by="stranger")
    await team.settle()
    assert len(model.requests) == 1


async def test_a_chat_that_is_not_served_gets_only_its_id(team, driver, model):
    unserved = await driver.chat()
    await team.start()
    await team.mention(place=unserved)
    await team.mention("/chatid", unserved)

    reply = await driver.posts.first()

    assert reply.place.chat == unserved.chat
    assert f"{driver.platform}:" in reply.text
    assert f"add {unserved.chat} to" in reply.text
    await team.settle()
    assert len(driver.posts) == 1
    assert not model.requests


@pytest.mark.needs("visibility_lookup")
@pytest.mark.parametrize("fault", ["rate_limit", "server_error"])
async def test_a_failed_visibility_check_is_tried_again(team, driver, fault):
    public = await driver.chat(public=True)
    await team.start(public)
    driver.fail("visibility", fault, times=3)
    await team.mention(place=public)
    await team.mention()

    await team.posted_in_time("Noted.")
    await team.summons.hurry(lambda: driver.faults_left() == 0)

    assert {post.place.chat for post in driver.posts} == {team.chat.chat}


@pytest.mark.needs("history")
@pytest.mark.parametrize("fault", ["rate_limit", "server_error"])
async def test_a_failed_history_call_is_tried_again(team, driver, model, fault):
    thread = await driver.thread(team.chat)
    await team.start()
    await driver.say(thread, "prices look wrong")
    await team.settle()
    driver.fail("history", fault, times=2)
    await team.mention(place=thread)

    await team.posted_in_time("Noted.")

    assert driver.faults_left() == 0
    assert "prices look wrong" in model.requests[0].last


async def test_a_private_answer_stays_out_of_a_chat_that_went_public_mid_turn(
    team, driver, model, clock
):
    await team.start()
    model.script(working := Held("The private finding."))
    await team.mention()
    await working.reached()
    await team.posted("On it")
    await driver.make_public(team.chat)
    clock.skip(seconds=6)
    working.release()
    await team.posted("now public")
    await team.summons.settle()
    assert not team.posts("private finding")


async def test_a_private_answer_that_a_rate_limit_held_is_checked_again(team, driver, model):
    await team.start()
    model.script(working := Held("The private finding."))
    await team.mention()
    await team.posted("On it")
    driver.fail("post", "rate_limit")
    working.release()
    await until(lambda: driver.faults_left() == 0)
    await driver.make_public(team.chat)
    await team.posted_in_time("now public")
    assert not team.posts("private finding")
