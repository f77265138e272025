"""Nothing is lost, and nothing is done twice, when the platform or Summons fails."""

import pytest

from summons_cli.registry import SERVICES
from tests.command import Daemon
from tests.conformance.driver import RETRY_AFTER
from tests.instance import KEY, until


async def test_an_event_replayed_after_a_restart_is_not_answered_again(
    team, driver, model, summons
):
    await team.start()
    mention = await team.mention()
    await team.posted("Noted.")
    await team.settle()

    await summons.restart()
    summons.clock.skip(minutes=10)
    await summons.hurry(driver.caught_up)
    await driver.replay(mention)
    await team.settle()

    assert len(model.requests) == 1
    assert len(driver.posts) == 2


@pytest.mark.parametrize("outage", ["stopped", "disconnected"])
async def test_mentions_in_an_outage_are_answered_once_and_in_order(
    team, driver, model, summons, outage
):
    await team.start()
    thread = (await team.mention()).conversation
    await team.posted("Noted.")
    await team.settle()
    model.default = "Caught up."

    if outage == "stopped":
        await summons.stop()
    else:
        await driver.cut()
        await summons.hurry(summons.problems)
    for number in range(3):
        await team.mention(f"question {number}", thread)
    await (summons.start() if outage == "stopped" else driver.mend())
    await team.posted_in_time("Caught up.")
    await team.settle()

    given = model.requests[-1].text
    asked = [f"says:\nquestion {number}" for number in range(3)]
    assert [given.count(question) for question in asked] == [1, 1, 1]
    assert sorted(asked, key=given.index) == asked
    assert await summons.is_ready()


async def test_a_rate_limit_is_waited_out_and_delays_no_other_chat(team, driver, model, clock):
    other = await driver.chat()
    await team.start(other)
    model.script("Held up.", "At once.")
    driver.fail("post", "rate_limit", chat=team.chat)
    await team.mention()
    await model.requests.first()
    await until(lambda: driver.faults_left() == 0)

    clock.skip(seconds=RETRY_AFTER / 2)
    await team.mention(place=other)
    await team.posted("At once.")
    assert {post.place.chat for post in driver.posts} == {other.chat}

    await team.posted_in_time("Held up.")
    await team.settle()
    assert len(team.posts("Held up.")) == 1
    assert len(team.posts("On it")) == 2


async def test_a_server_error_neither_loses_nor_reorders_posts(team, driver):
    await team.start()
    driver.fail("post", "server_error", times=2)
    await team.mention()
    await team.posted_in_time("Noted.")
    await team.settle()
    assert len(team.posts("On it")) == len(team.posts("Noted.")) == 1
    assert "On it" in driver.posts[0].text


async def test_a_post_with_an_unknown_outcome_is_not_lost(team, driver):
    await team.start()
    await team.mention()
    await team.posted("Noted.")
    await team.settle()

    driver.fail("post", "dropped")
    await team.post("In doubt.")
    await team.post("After it.")
    await team.posted_in_time("After it.")

    assert driver.faults_left() == 0
    assert len(team.posts("In doubt.")) == (1 if "reconciles" in driver.can else 2)


@pytest.mark.needs("reconciles")
async def test_a_kill_in_mid_send_neither_loses_nor_repeats(team, driver, summons, tmp_path):
    await summons.start(team.toml(), services=[s for s in SERVICES if s != driver.platform])
    servers = {"SUMMONS_DATABASE_URL": summons.database_url, "SUMMONS_NATS_URL": summons.nats_url}
    async with Daemon(tmp_path, "serve", driver.platform, SUMMONS_KEY=KEY, **servers) as adapter:
        show = driver.posts.append

        def show_and_kill(post):  # before the platform has answered the call
            show(post)
            if "Noted." in post.text:
                driver.posts.append = show
                adapter.process.kill()

        driver.posts.append = show_and_kill
        mention = await team.mention()
        await team.posted("Noted.")
        await adapter.process.wait()
        await team.post("After it.")
        await team.mention("/ping", mention.conversation)

        await adapter.start()
        await team.posted("Pong")
        await team.settle()

    assert [len(team.posts(text)) for text in ("On it", "Noted.", "After it.")] == [1, 1, 1]
    assert len(driver.posts) == 4


@pytest.mark.parametrize("waiting", ["post", "mention"])
async def test_a_revoked_token_is_reported_and_parks_nothing(team, driver, model, summons, waiting):
    await team.start(allow=f"group:{driver.group}")
    await team.mention()
    await team.posted("Noted.")
    await team.settle()

    driver.revoke_token()
    model.script("Kept.")
    await (team.post("Kept.") if waiting == "post" else team.mention())

    async def advised():
        assert not await summons.parked()
        return driver.wrong_token_advice in (await summons.problems()).get("rooms.team", "")

    await until(advised)
    driver.revoke_token(False)
    await summons.hurry(lambda: team.posts("Kept."), seconds=10)
    await summons.hurry(summons.is_ready, seconds=10)
    await summons.settle()
    assert len(team.posts("Kept.")) == 1
    assert not await summons.parked()


async def test_a_replica_does_not_double_anything_and_takes_over(team, driver, model, summons):
    await team.start()
    replica = await summons.replica().start()
    try:
        model.script("First.", "Second.")
        mention = await team.mention()
        await team.posted("First.")
        await team.settle()
        await summons.stop()
        await team.mention(place=mention.conversation)
        await team.posted_in_time("Second.")
        await replica.settle()
    finally:
        await replica.stop()
    assert len(team.posts("First.")) == len(team.posts("Second.")) == 1


async def test_a_wrong_token_names_the_fix_and_spares_other_rooms(team, driver, summons):
    async with type(driver)() as other:
        chat = await other.chat()
        room = f'[rooms.other]\n{other.room()}\nallow = "everyone"\nchannels = ["{chat.chat}"]\n'
        await summons.start(team.toml(wrong_token=True) + room, ready=False)

        async def only_the_token():
            problems = await summons.problems()
            return list(problems) == ["rooms.team"] and problems["rooms.team"] != "starting"

        await until(only_the_token)
        problem = (await summons.problems())["rooms.team"]
        assert driver.wrong_token_advice in problem
        assert not any(secret in problem for secret in driver.secrets)

        await other.say(chat, "{bot} hello")
        await other.posts.first(lambda post: "Noted." in post.text)
        await summons.stop()
