"""What is particular to Telegram. tests/conformance has what all platforms share."""

import base64
import json
import subprocess
import sys
from itertools import count

import pytest
from msgspec import Struct

from summons_core import limits
from summons_core.chat import Address, File
from summons_core.errors import TryAgain
from summons_core.messages import Inbound, Post
from tests.instance import until
from tests.standins.model import Held
from tests.standins.pictures import png
from tests.standins.telegram import BOT, MEMBER, STRANGER
from tests.standins.telegram.texts import ApiError, bad_request


@pytest.fixture
async def group(telegram, start):
    group = telegram.group()
    await start(telegram.toml(group))
    return group


@pytest.fixture
def settle(telegram, summons):
    async def settle():
        await until(lambda: telegram.caught_up)
        await summons.settle()

    return settle


class Stored(Struct):
    body: Inbound


def shows(request, *images):
    return request.images == len(images) and all(
        base64.b64encode(image).decode() in request.text for image in images
    )


async def post(summons, group, text, **fields):
    address = Address("telegram", "team", group.jid)
    message = Post(id=text, address=address, kind="answer", agent="main", text=text, **fields)
    await summons.runtime.commit(None, send=[message])


async def test_each_answer_lands_in_its_own_topic(telegram, group, model, settle):
    topic = group.open_topic()
    model.script("In General.", "In the topic.")
    chatter = group.say("prices look wrong")
    group.say("{bot} do they?", reply_to=chatter["message_id"])  # has a thread id, but no topic
    assert (await telegram.posted("In General.")).topic is None
    group.say("{bot} and here?", topic=topic)
    assert (await telegram.posted("In the topic.")).topic == topic
    await settle()
    assert telegram.posts == group.posts
    assert not any(post.previews for post in telegram.posts)


async def test_a_topic_that_the_bot_made_is_not_a_reply_to_it(telegram, group, model, settle):
    topic = group.open_topic(by=BOT)
    group.say("lunch?", topic=topic)
    await settle()
    assert not model.requests

    group.say("{bot} hello", topic=topic)
    answer = await telegram.posted("Noted.")
    group.say("thanks", topic=topic, reply_to=answer.id)
    request = await model.requests.first(after=1)
    assert "says:\nthanks" in request.last
    assert "Noted." in request.last


async def test_how_messages_are_read(group, summons, settle):
    by_id = [{"type": "text_mention", "offset": 0, "length": 7, "user": BOT}]
    link = [{"type": "text_link", "offset": 3, "length": 4, "url": "https://example.com"}]
    forward = {"type": "user", "date": 1, "sender_user": STRANGER}
    pdf = {"file_id": "a", "file_unique_id": "a", "mime_type": "application/pdf"}
    cases = [
        ("😀😀 ask @Summons_Bot about it", {}, "mention", "😀😀 ask about it"),
        ("{bot}, hello", {}, "mention", "hello"),
        ("Summons hello", {"entities": by_id}, "mention", "hello"),
        ("{bot}_two hello", {}, "message", "@summons_bot_two hello"),
        ("/weather{bot} now", {}, "mention", "/weather now"),
        ("{bot} /weather{bot}", {}, "mention", "/weather"),
        ("/weather@other_bot", {}, "message", "/weather@other_bot"),
        ("try /weather{bot}", {}, "message", "try /weather@summons_bot"),
        ("run `{bot} x`", {}, "message", "run `@summons_bot x`"),
        ("😀 this", {"entities": link}, "message", "😀 [this](https://example.com)"),
        ("the bill", {"document": pdf}, "message", "the bill [document]"),
        ("{bot} forwarded", {"forward_origin": forward}, "relayed", "forwarded"),
        ("{bot} anonymous", {"sender_chat": group.details}, "relayed", "anonymous"),
    ]
    group.say("", new_chat_members=[STRANGER])
    for typed, fields, *_ in cases:
        group.say(typed, **fields)
    await settle()

    read = await summons.runtime.store.rows(Stored, "SELECT body FROM messages ORDER BY position")

    assert [(row.body.verb, row.body.text) for row in read] == [case[2:] for case in cases]
    assert read[-1].body.sender.id == group.jid


async def test_a_reply_brings_the_photo_that_it_answers(group, model):
    photo = group.say("the chart", photo=png(1), by=STRANGER)
    group.say("{bot} compare", photo=png(2), reply_to=photo["message_id"])
    assert shows(await model.requests.first(), png(1), png(2))


async def test_a_photo_comes_in_the_largest_size_within_the_limit(telegram, group, model):
    sizes = [png(1), png(2), png(3) + bytes(limits.IMAGE_BYTES)]
    photo = [telegram.store(data) | {"width": n, "height": n} for n, data in enumerate(sizes, 1)]
    mention = [{"type": "mention", "offset": 0, "length": 12}]
    group.deliver(group.add(MEMBER, photo=photo, caption="@summons_bot", caption_entities=mention))
    assert shows(await model.requests.first(), png(2))


async def test_a_failed_download_does_not_show_the_token(telegram, group, model):
    telegram.fail("download", "gone")
    group.say("{bot} look", photo=png())
    request = await model.requests.first()
    assert "HTTP 404" in request.text
    assert "/file/bot" not in request.text


async def test_an_album_outlasts_a_restart_and_delays_no_other_chat(
    telegram, summons, model, clock, monkeypatch
):
    group, other = telegram.group(), telegram.group()
    await summons.start(telegram.toml(group, other))
    with monkeypatch.context() as frozen:
        stopped = clock.now()
        frozen.setattr(clock, "now", lambda: stopped)
        group.say("", photo=png(1), media_group_id="7")
        group.say("{bot} which is best?", photo=png(2), media_group_id="7")
        other.say("{bot} hello")
        await telegram.posted("Noted.", chat=other)
        await until(lambda: telegram.caught_up)
        await summons.stop()
    assert not group.posts

    group.say("", photo=png(3), media_group_id="7")
    await summons.start()

    request = await model.requests.first(lambda request: "which is best?" in request.last)
    assert shows(request, png(1), png(2), png(3))
    assert await summons.fates(2) == ["started", "started"]


async def test_an_album_keeps_its_place_among_a_chat_s_messages(group, model):
    group.album("before and after", [png(1), png(2)])
    group.say("{bot} see above")
    assert "before and after [image] [image]" in (await model.requests.first()).last


async def test_a_reaction_taken_back_starts_nothing(telegram, group, model, settle):
    group.say("{bot} hello")
    answer = await telegram.posted("Noted.")
    await settle()
    group.react(answer.id, remove=True)
    await settle()
    assert len(model.requests) == 1


@pytest.mark.parametrize("notices", [("to", "from"), ("from", "to"), ("to",), ("from",)])
async def test_a_run_follows_its_group_into_a_supergroup(telegram, summons, model, notices):
    group = telegram.group(basic=True)
    await summons.start(telegram.toml(group, allow=f"group:{group.id}"))
    model.script("First.", "Second.")
    group.say("{bot} hello")
    await telegram.posted("First.")

    supergroup = group.upgrade(notices=notices)
    supergroup.say("{bot} still there?")

    await telegram.posted("Second.", chat=supergroup)
    assert await summons.fates(2) == ["started", "joined"]


async def test_a_send_discovers_an_upgrade(telegram, summons, model, settle):
    group = telegram.group(basic=True)
    await summons.start(telegram.toml(group))
    model.script(slow := Held("First."), "Second.")
    group.say("{bot} hello")
    await telegram.posted("On it")

    supergroup = group.upgrade(notices=())
    slow.release()
    answer = await telegram.posted("First.", chat=supergroup)
    await settle()
    supergroup.react(answer.id)

    await telegram.posted("Second.", chat=supergroup)
    assert await summons.fates(2) == ["started", "joined"]


@pytest.mark.parametrize("notices", [(), ("to", "from")])
async def test_a_private_answer_stays_out_of_a_group_upgraded_to_public(
    telegram, summons, model, settle, notices
):
    group = telegram.group(basic=True)
    await summons.start(telegram.toml(group))
    model.script(slow := Held("The private figures."))
    group.say("{bot} hello")
    await telegram.posted("On it")

    group.upgrade(notices=notices, public=True)
    if notices:
        await until(lambda: summons.sql("SELECT FROM runs WHERE state <> 'open'"))
    slow.release()
    await settle()

    assert not [post for post in telegram.posts if "figures" in post.text]


async def test_everyone_opens_direct_messages_to_members_of_a_private_group(telegram, summons):
    private, public = telegram.group(), telegram.group(public=True)
    public.members.add(STRANGER["id"])
    await summons.start(telegram.toml(public, private))
    telegram.direct(STRANGER).say("hello", by=STRANGER)
    await summons.fates(1)
    telegram.direct(MEMBER).say("hello")
    await telegram.posted("Noted.", chat=telegram.direct(MEMBER))
    assert await summons.fates(2) == ["refused not-allowed", "started"]


async def test_unreadable_updates_are_parked_and_the_rest_flow(telegram, group, summons, settle):
    telegram.push(valid=False, message={"message_id": "none", "chat": []})
    group.deliver(group.add(MEMBER, text="half of \ud83d"))
    group.say("by half a name", by=MEMBER | {"first_name": "\ud83d"})
    group.say("{bot} a NUL \0 is only text")

    await telegram.posted("Noted.")
    await settle()

    bodies = await summons.sql("SELECT body FROM parked ORDER BY id")
    texts = [json.loads(body)["message"].get("text") for (body,) in bodies]
    assert texts == [None, "half of \ud83d", "by half a name"]


async def test_an_update_is_confirmed_only_once_the_bus_has_it(
    telegram, group, summons, monkeypatch
):
    publish, unconfirmed = summons.runtime.bus.publish, []

    async def refuse_at_first(envelopes):
        if len(unconfirmed) < 3:
            unconfirmed.append(len(telegram.pending))
            raise TryAgain("NATS is away")
        await publish(envelopes)

    monkeypatch.setattr(summons.runtime.bus, "publish", refuse_at_first)
    group.say("{bot} hello")

    await telegram.posted("Noted.")
    assert unconfirmed == [1, 1, 1]


async def test_update_ids_may_start_again_lower(telegram, summons, settle, monkeypatch):
    monkeypatch.setattr("summons_telegram.polling.POLL_SECONDS", 1)
    group = telegram.group()
    await summons.start(telegram.toml(group))
    group.say("good night")
    await settle()
    await telegram.calls.first(lambda call: call.method == "getUpdates", after=len(telegram.calls))
    telegram.ids = count(1)
    group.say("{bot} good morning")
    await telegram.posted("Noted.")


async def test_a_webhook_is_removed_and_its_updates_kept(telegram, start):
    group, telegram.webhook = telegram.group(), True
    group.say("{bot} hello")
    await start(telegram.toml(group))
    await telegram.posted("Noted.")


async def test_a_second_poller_is_named_and_outlasted(telegram, group, summons):
    conflict = ApiError(409, "Conflict: terminated by other getUpdates request")
    await until(lambda: telegram.caught_up)
    telegram.fail("getUpdates", conflict)
    group.say("lunch?")
    assert "another program" in (await until(summons.problems))["rooms.team"]
    await summons.hurry(summons.is_ready)


async def test_a_hung_poll_fails_readiness_and_is_replaced(telegram, summons, monkeypatch):
    monkeypatch.setattr("summons_telegram.polling.GRACE_SECONDS", 1)
    group = telegram.group()
    telegram.fail("getUpdates", "hang", times=2)
    await summons.start(telegram.toml(group), ready=False)

    async def deaf():
        return "TimeoutError" in (await summons.problems()).get("rooms.team", "")

    await until(deaf)
    group.say("{bot} hello")
    await telegram.posted("Noted.")


async def test_privacy_mode_is_logged_with_its_fix(telegram, start, caplog):
    telegram.privacy_mode = True
    await start(telegram.toml(telegram.group()))
    assert "/setprivacy" in caplog.text


async def test_an_answer_costs_one_call_a_post(telegram, group, settle):
    group.say("{bot} hello")
    await settle()
    methods = [call.method for call in telegram.calls if call.method != "getUpdates"]
    assert methods == ["getMe", "setMyCommands", "sendMessage", "sendMessage"]


async def test_rejected_formatting_still_delivers_the_text(telegram, group, summons):
    telegram.fail("sendMessage", bad_request("can't parse entities"))
    await post(summons, group, "See [this](https://example.com), `@member`")
    plain = await telegram.posted("https://example.com")
    assert (plain.entities, plain.pings) == ([], [])


async def test_an_edit_that_changes_nothing_is_no_fault(telegram, group, summons, settle):
    await post(summons, group, "Same")
    await post(summons, group, "Same ", edits="Same")
    await settle()
    assert [call.method for call in telegram.calls].count("editMessageText") == 1
    assert not await summons.parked()


async def test_a_picture_too_tall_for_a_photo_goes_as_a_file(telegram, group, summons, settle):
    files = (File("chart.png", png()), File('whole\n"page".png', png(height=100)))
    await post(summons, group, "", files=files)
    await settle()
    chart, page = telegram.posts
    assert (chart.photo, page.document) == (files[0].data, files[1].data)
    assert chart.text == page.text == "main:"


async def test_a_post_to_a_chat_that_threw_the_bot_out_is_parked(telegram, group, summons):
    telegram.fail("sendMessage", ApiError(403, f"Forbidden: bot{telegram.token} was kicked"))
    await post(summons, group, "Hello")
    (parked,) = await until(summons.parked)
    assert parked.reason == "Telegram says: Forbidden: bot[secret] was kicked"


def test_aiogram_builds_its_models_only_on_use_and_still_can():
    script = """
import summons_telegram, aiogram.types as types
models = [each for each in vars(types).values() if hasattr(each, "model_rebuild")]
assert sum(model.__pydantic_complete__ for model in models) < len(models) / 10
for model in models[::7]:
    model.model_rebuild()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
