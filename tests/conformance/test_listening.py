"""What addresses the bot, and what the agent is then given."""

import base64

import pytest

from summons_core import limits
from tests.standins.pictures import png


async def test_a_mention_is_answered_in_its_conversation(team, driver, model):
    await team.start()
    mention = await driver.say(team.chat, "😀 so {bot} why is a < b && c?")

    answer = await team.posted("Noted.")

    assert answer.text == "main: Noted."
    assert "why is a < b && c?" in model.requests[0].last
    await team.settle()
    assert [post.place for post in driver.posts] == [mention.conversation] * 2


@pytest.mark.needs("seen")
async def test_only_a_mention_that_is_taken_up_is_marked_as_seen(team, driver):
    await team.start(allow=f"user:{driver.user('member')}")
    await team.mention(by="stranger")
    mention = await team.mention()
    await team.settle()
    assert driver.seen == [mention.id]


async def test_chatter_code_bots_and_edits_start_nothing(team, driver, model):
    await team.start()
    chatter = await driver.say(team.chat, "lunch?")
    await driver.say(team.chat, "write `{bot}` to call it")
    await team.mention(by="bot")
    await driver.edit(chatter, "{bot} lunch?")
    await team.settle()
    assert not model.requests
    assert not driver.posts


async def test_editing_an_answered_mention_starts_nothing(team, driver, model):
    await team.start()
    mention = await team.mention("helo")
    await team.posted("Noted.")
    await driver.edit(mention, "{bot} hello")
    await team.settle()
    assert len(model.requests) == 1


async def test_one_thread_is_one_run(team, driver, model, summons):
    threads = [await driver.thread(team.chat) for _ in range(2)]
    await team.start()
    model.script("First.", "Second.", "Third.")

    for place, answer in zip([*threads, threads[0]], ["First.", "Second.", "Third."], strict=True):
        await team.mention(place=place)
        assert (await team.posted(answer)).place == place

    assert await summons.sql("SELECT count(*) FROM runs") == [(2,)]
    assert "First." in model.requests[2].text
    assert "Second." not in model.requests[2].text


async def test_a_follow_up_reaches_the_run_that_a_mention_opened(team, model, summons):
    await team.start()
    model.script("First.", "Second.")
    mention = await team.mention()
    await team.posted("First.")
    await team.mention("and then?", mention.conversation)
    assert (await team.posted("Second.")).place == mention.conversation
    assert await summons.sql("SELECT count(*) FROM runs") == [(1,)]


@pytest.mark.needs("replies")
async def test_a_reply_to_the_opening_line_reaches_the_run(team, driver, model, summons):
    await team.start()
    model.script("First.", "Second.")
    await team.mention()
    await team.posted("First.")
    opening = driver.posts[0]
    await driver.say(opening.place, "in euros, please", reply_to=opening)
    assert (await team.posted("Second.")).place == opening.place
    assert "in euros, please" in model.requests[1].last
    assert await summons.sql("SELECT count(*) FROM runs") == [(1,)]


async def test_a_direct_message_needs_no_mention(team, driver):
    direct = await driver.direct("member")
    await team.start(allow=f"user:{driver.user('member')}")
    message = await driver.say(direct, "hello")
    assert (await team.posted("Noted.")).place == message.conversation


async def test_only_a_reaction_on_an_answer_reaches_the_agent(team, driver, model):
    await team.start()
    model.script("First.", "Glad to help.")
    mention = await team.mention()
    answer = await team.posted("First.")
    await team.settle()

    await driver.react(mention)
    await driver.react(driver.posts[0])
    await driver.react(answer, by="bot")
    await team.settle()
    assert len(model.requests) == 1

    await driver.react(answer)
    assert (await team.posted("Glad to help.")).place == answer.place
    assert "verb=reaction" in model.requests[1].last
    assert "First." in model.requests[1].last


async def test_the_agent_reads_its_own_thread_and_no_other(team, driver, model):
    thread, elsewhere = [await driver.thread(team.chat) for _ in range(2)]
    await team.start()
    await driver.say(thread, "prices look wrong", by="stranger")
    await driver.say(thread, "deploy 17 finished", by="bot")
    await driver.say(elsewhere, "lunch?")
    await team.mention(place=thread)

    given = (await model.requests.first()).last

    assert given.index("prices look wrong") < given.index("deploy 17 finished")
    assert "lunch?" not in given


async def test_context_is_the_newest_messages_each_given_once(team, driver, model):
    thread = await driver.thread(team.chat)
    await team.start()
    model.script("First.", "Second.")
    total = limits.CONTEXT_MESSAGES + 5
    for number in range(total):
        await driver.say(thread, f"remark {number}.")
    await team.mention(place=thread)
    await team.posted("First.")
    await driver.say(thread, "an afterthought")
    await team.mention(place=thread)
    await team.posted("Second.")

    given = model.requests[1].text
    counts = [given.count(f"remark {number}.") for number in range(total)]
    assert counts == [0] * 5 + [1] * limits.CONTEXT_MESSAGES
    assert given.count("an afterthought") == given.count("First.") == 1


async def test_images_on_a_mention_reach_the_model_together(team, driver, model):
    await team.start()
    images = tuple(png(shade) for shade in range(limits.IMAGES_PER_MESSAGE))
    await team.mention("what are these?", images=images)

    request = await model.requests.first()

    assert all(base64.b64encode(image).decode() in request.text for image in images)
    assert not any(secret in request.text for secret in driver.secrets)


async def test_an_image_over_the_limit_becomes_a_note(team, model):
    await team.start()
    await team.mention("and this?", images=(png(), png() + bytes(limits.IMAGE_BYTES)))
    request = await model.requests.first()
    assert request.images == 1
    assert "over the limit of 5 MiB" in request.text
