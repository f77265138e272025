"""What is particular to Zulip. tests/conformance has what all platforms share."""

import asyncio

import pytest

from summons_core.chat import Address, File
from summons_core.ids import new_id
from summons_core.messages import Post, unopened_thread
from summons_store import cursors
from tests.instance import until
from tests.standins.model import Held
from tests.standins.pictures import png
from tests.standins.zulip import Zulip, spec
from tests.standins.zulip.organisation import ME, MEMBER, ON_CALL, STAFF, STRANGER
from tests.standins.zulip.server import POLL_SECONDS


class Room:
    def __init__(self, zulip, summons, model):
        self.zulip, self.summons, self.model = zulip, summons, model
        self.channel = zulip.channel()

    async def start(self, allow=f"user:{MEMBER}", **options):
        rules = f'allow = "{allow}"\npace = false\nquiet_minutes = [600, 600]'
        await self.summons.start(f"[rooms.team]\n{self.zulip.room()}\n{rules}", **options)

    def say(self, text, topic="prices", **options):
        return self.zulip.say(self.channel, topic, text, **options)

    async def ask(self, topic="prices", channel=None):
        """Gives the mention, and its answer."""
        self.model.script(answer := new_id())
        mention = self.zulip.say(channel or self.channel, topic, "{bot} why?")
        return mention, await self.zulip.posted(answer)

    async def hold(self):
        """Gives a mention, and the step that will answer it."""
        self.model.script(step := Held("It is a secret."))
        mention = self.say("{bot} why?")
        await step.reached()
        await self.zulip.posted("On it")
        await until(self.zulip.caught_up)
        return mention, step

    async def settle(self):
        await until(self.zulip.caught_up)
        await self.summons.settle()

    async def runs(self):
        return len(await self.summons.sql("SELECT FROM runs"))

    async def post(self, text, *, thread="", id=None, **fields):
        address = Address("zulip", "team", f"zulip:127.0.0.1/channel/{self.channel.id}", thread)
        id = id or new_id()
        post = Post(id=id, address=address, conversation=id, kind="notice", text=text, **fields)
        await self.summons.runtime.commit(None, send=[post])

    async def open(self, title, text):
        await self.post(text, id=(id := new_id()), thread=unopened_thread(id), opens=title)


@pytest.fixture
async def zulip():
    async with Zulip() as zulip:
        yield zulip


@pytest.fixture
def room(zulip, summons, model):
    return Room(zulip, summons, model)


@pytest.fixture(params=["live", "stopped", "queue lost", "queue lost on Zulip 9"])
def meanwhile(request, room, zulip, summons):
    """Makes a change while Summons is listening, or while it is down."""
    if "Zulip 9" in request.param:
        zulip.feature_level = 278

    async def meanwhile(change):
        await room.settle()
        if request.param != "live":
            await summons.stop()
        if "lost" in request.param:
            zulip.expire_queues()
        change()
        if request.param != "live":
            await summons.start()
        await room.settle()

    return meanwhile


async def test_a_conversation_outlasts_what_is_done_to_its_topic(room, zulip, meanwhile):
    other = zulip.channel()
    await room.start()
    anchor = room.say("Prices look wrong.")
    mention, _ = await room.ask()

    def rename_resolve_move_and_delete():
        zulip.move(anchor, topic="EU prices")
        room.say("Still wrong.", "eu PRICES")
        zulip.resolve(anchor)
        zulip.move(anchor, channel=other)
        zulip.delete(anchor, mention)

    await meanwhile(rename_resolve_move_and_delete)
    _, answer = await room.ask("✔ eu prices", other)
    assert (answer.channel, answer.topic.lower()) == (other, "✔ eu prices")
    assert "Still wrong." in room.model.requests[-1].last
    assert await room.runs() == 1

    await room.ask("prices")
    assert await room.runs() == 2


async def test_a_split_conversation_goes_with_its_latest_mention(room, zulip, meanwhile):
    await room.start()
    anchor = room.say("Prices look wrong.")
    mention, _ = await room.ask()
    aside = room.say("Lunch?")

    def split():
        zulip.move(aside, topic="lunch", mode="change_later")
        zulip.move(mention, topic="cause", mode="change_later")
        zulip.move(anchor, topic="symptom", mode="change_one")

    await meanwhile(split)
    assert (await room.ask("cause"))[1].topic == "cause"
    assert await room.runs() == 1
    assert (await room.ask("lunch"))[1].topic == "lunch"
    assert (await room.ask("symptom"))[1].topic == "symptom"
    assert await room.runs() == 3


async def test_a_merged_topic_belongs_to_the_conversation_addressed_last(room, zulip, meanwhile):
    await room.start()
    _, older = await room.ask("prices")
    mention, newer = await room.ask("costs")

    await meanwhile(lambda: zulip.move(mention, topic="prices"))
    await room.ask("prices")

    history = room.model.requests[-1].body["messages"]
    answers = [step["content"] for step in history if step["role"] == "assistant"]
    assert [answer in newer.content for answer in answers] == [True]
    assert older.topic == "prices"
    assert await room.runs() == 2


async def test_a_move_to_a_public_channel_ends_a_private_session(room, zulip, meanwhile):
    public = zulip.channel(private=False)
    await room.start()
    mention, _ = await room.ask()

    await meanwhile(lambda: zulip.move(mention, channel=public))

    closing = await zulip.posted("now public")
    assert (closing.channel, closing.topic) == (public, "prices")
    await room.ask("prices", public)
    assert [step["role"] for step in room.model.requests[-1].body["messages"]][-2:] == [
        "system",
        "user",
    ]


async def test_a_mention_that_was_moved_before_it_was_heard_is_one_run(room, zulip, meanwhile):
    other = zulip.channel()
    await room.start()
    await meanwhile(lambda: zulip.move(room.say("{bot} why?"), channel=other, topic="costs"))
    await room.ask("costs", other)
    assert {(post.channel, post.topic) for post in zulip.posts} == {(other, "costs")}
    assert await room.runs() == 1


async def test_a_mention_that_is_heard_again_after_a_move_is_answered_once(room, zulip, summons):
    other = zulip.channel()
    await room.start()
    await room.ask("earlier")
    await room.settle()
    before = await cursors.load(summons.runtime.store, "team")
    mention, _ = await room.ask()
    await room.settle()
    await summons.restart(services=[])
    await summons.runtime.commit(None, cursors.save("team", before))  # as if it had crashed first
    zulip.expire_queues()
    zulip.move(mention, channel=other, topic="costs")
    await summons.restart()
    await room.settle()
    assert len(room.model.requests) == 2
    assert await summons.sql("SELECT id FROM messages WHERE duplicates > 0") == [(str(mention.id),)]


async def test_a_move_does_not_overtake_a_mention_that_is_undecided(room, zulip, summons):
    other = zulip.channel()
    await room.start(f"group:{STAFF}")
    zulip.fail("member", "rate_limit", retry_after=20)
    mention = room.say("{bot} why?")
    await until(lambda: not zulip.faults and zulip.caught_up())
    zulip.move(mention, channel=other)
    zulip.say(other, "prices", "{bot} and since when?")
    await until(zulip.caught_up)

    await summons.hurry(lambda: summons.sql("SELECT FROM messages OFFSET 2"))

    assert [fate for fate in await summons.fates(3) if fate != "observed"] == ["started", "joined"]


async def test_a_move_waits_only_so_long_for_a_stalled_channel(room, zulip, summons):
    other = zulip.channel()
    await room.start(f"group:{STAFF}")
    mention, _ = await room.ask()
    zulip.fail("visibility", "rate_limit", retry_after=36_000)
    room.say("{bot} hello", "another topic")
    await until(lambda: not zulip.faults)
    zulip.move(mention, channel=other)
    zulip.say(other, "prices", "{bot} and since when?")

    await summons.hurry(lambda: summons.sql("SELECT FROM messages OFFSET 1"), seconds=15)

    assert await summons.fates(2) == ["started", "joined"]


async def test_an_answer_follows_a_rename_that_has_not_been_heard_of(room, zulip):
    await room.start()
    mention, step = await room.hold()
    zulip.reachable = False
    zulip.expire_queues()
    zulip.move(mention, topic="costs")
    step.release()
    assert (await zulip.posted("secret")).topic == "costs"


async def test_context_follows_a_rename_that_has_not_been_heard_of(room, zulip, summons, model):
    await room.start()
    zulip.fail("history", "rate_limit")
    room.say("Prices look wrong.")
    mention = room.say("{bot} why?")
    await until(lambda: not zulip.faults)
    zulip.reachable = False
    zulip.expire_queues()
    zulip.move(mention, topic="costs")
    await summons.hurry(lambda: model.requests)
    assert "Prices look wrong." in model.requests[0].last


async def test_a_mention_costs_few_calls(room, zulip):
    await room.start()
    zulip.calls.clear()
    await room.ask()
    del zulip.calls["events"]
    assert zulip.calls == {"visibility": 1, "react": 1, "history": 1, "message": 2, "post": 2}


@pytest.mark.parametrize("change", ["moved", "opened up", "moved out of reach"])
async def test_a_private_answer_is_never_posted_in_public(room, zulip, summons, change):
    await room.start()
    mention, step = await room.hold()
    zulip.reachable = False
    zulip.expire_queues()
    if change == "opened up":
        zulip.make_public(room.channel)
        summons.clock.skip(seconds=6)
    else:
        hidden = change == "moved out of reach"
        zulip.move(mention, channel=zulip.channel(private=hidden, subscribed=False))
    step.release()

    parked, *_ = await until(summons.parked)

    assert ("is not in" if change == "moved out of reach" else "public") in parked.reason
    assert not any("secret" in post.content for post in zulip.posts)


async def test_a_channel_that_is_heard_to_open_up_gets_no_private_answer(room, zulip, summons):
    await room.start()
    _, step = await room.hold()
    zulip.make_public(room.channel)
    await until(zulip.caught_up)
    step.release()
    await zulip.posted("now public")
    assert not any("secret" in post.content for post in zulip.posts)


async def test_a_reaction_reaches_a_conversation_that_has_moved(room, zulip, summons, model):
    other = zulip.channel()
    await room.start()
    mention, answer = await room.ask()
    await room.settle()
    await summons.stop()
    zulip.move(mention, channel=other)
    zulip.react(answer)
    await summons.start()

    assert (await zulip.posted("Noted.")).channel is other
    assert "verb=reaction: 👍" in model.requests[-1].last
    assert await room.runs() == 1


async def test_an_expired_queue_loses_no_mention_and_repeats_none(room, zulip, summons, model):
    room.say("{bot} from before the first start")
    await room.start()
    zulip.emit("heartbeat")
    await room.ask()
    zulip.emit("heartbeat")
    await room.settle()

    room.say("{bot} pending")
    zulip.expire_queues()
    zulip.say(zulip.channel(), "new", "{bot} in a channel that had no message yet")
    await until(lambda: len(model.requests) == 3)
    await room.settle()

    assert sorted(await summons.fates(3)) == ["joined", "started", "started"]
    assert len(model.requests) == 3
    assert len(zulip.queues) == 1


async def test_a_backlog_is_read_page_by_page(room, zulip, summons):
    await room.start()
    await summons.stop()
    zulip.expire_queues()
    for _ in range(1001):
        room.say("An answer from long ago.", by=ME)
    room.say("{bot} why?")
    await summons.start()
    assert await zulip.posted("Noted.")


async def test_a_silent_poll_is_replaced_and_heartbeats_keep_one_alive(room, zulip, clock, caplog):
    await room.start()
    for _ in range(3):
        await until(zulip.caught_up)
        clock.skip(seconds=POLL_SECONDS / 2)
        zulip.emit("heartbeat")
    await until(zulip.caught_up)
    assert "silent" not in caplog.text

    polls, (queue,) = zulip.calls["events"], zulip.queues
    clock.skip(seconds=POLL_SECONDS)
    await until(lambda: zulip.calls["events"] > polls)
    assert "silent" in caplog.text
    await room.ask()
    assert list(zulip.queues) == [queue]


async def test_an_event_that_cannot_be_read_is_parked(room, zulip, summons):
    await room.start()
    (queue,) = zulip.queues.values()
    queue.push({"type": "message", "message": {"id": 1}, "flags": []})
    await room.ask()
    (parked,) = await summons.parked()
    assert "sender_id" in parked.reason


async def test_only_a_real_mention_counts(room, zulip, summons):
    await room.start()
    others = [
        "@_**Summons** is silent",
        "@**all** and @**topic**",
        "@*on-call* has the bot in it",
        "@*on-call*\n> {bot} is quoted",
        "@*on-call*\n```quote\n{bot}\n```",
        "@*on-call* `{bot}`",
        "@*on-call* mail{bot}",
        f"@*on-call* @**Summons|{STRANGER}**",
        f"@_**Stranger|{STRANGER}** [said](https://x/near/1):\n```quote\n{{bot}}\n```\nIndeed.",
    ]
    for text in others:
        room.say(text)
    for form in ("summons", f"Summons|{ME}", f"|{ME}"):
        room.say(f"(@**{form}**)")
    zulip.rename_user(ME, "Helper")
    room.say("{bot}")

    fates = await summons.fates(len(others) + 4)

    assert fates == ["observed"] * len(others) + ["started"] + ["joined"] * 3


async def test_people_and_bots_who_join_later_are_told_apart(room, zulip, summons):
    zulip.deactivated.add(STRANGER)
    await room.start("everyone")
    room.say("{bot} hello", by=zulip.add_user("Builds", bot=True))
    room.say("{bot} hello", by=zulip.add_user("Newcomer"))
    zulip.reactivate(STRANGER)
    room.say("{bot} hello", by=STRANGER)
    assert await summons.fates(3) == ["observed", "started", "joined"]


async def test_a_deleted_upload_becomes_a_note(room, model):
    await room.start()
    room.say("{bot} [gone.png](/user_uploads/2/ab/key/gone.png)")
    assert "the upload was deleted" in (await model.requests.first()).text


async def test_in_a_group_direct_message_the_bot_waits_to_be_mentioned(room, zulip, summons):
    await room.start()
    zulip.say([ME, STRANGER], "", "Between us.")
    zulip.say([ME, STRANGER], "", "{bot} /chatid")
    reply = await zulip.posted(f"zulip:127.0.0.1/dm/{MEMBER},{STRANGER}")
    assert reply.people == (ME, MEMBER, STRANGER)
    assert f"zulip:user/{MEMBER}" in reply.content
    assert await summons.fates(2) == ["observed", "command /chatid"]


async def test_groups_are_live_on_a_server_that_refuses_bots_the_question(room, zulip, summons):
    zulip.feature_level = 400
    await room.start(f"group:{STAFF}")
    room.say("{bot} hello", by=STRANGER)
    await room.ask()
    zulip.groups[ON_CALL][0].remove(MEMBER)
    room.say("{bot} hello")
    assert await summons.fates(3) == ["refused not-allowed", "started", "refused not-allowed"]
    assert (zulip.calls["member"], len(zulip.queues)) == (1, 1)


async def test_a_group_that_does_not_exist_is_named(room, summons):
    await room.start("group:99")
    room.say("{bot} hello")
    (parked,) = await until(summons.parked)
    assert "no user group with the id 99" in parked.reason


async def test_many_stalled_posts_hold_up_no_other_chat(room, zulip):
    other = zulip.channel()
    await room.start()
    zulip.slow[room.channel.id] = released = asyncio.Event()
    for number in range(50):  # more than asyncio's own pool ever has threads
        await room.post(f"Stalled {number}.")
    await until(lambda: len(zulip.stalled) == 50)

    await room.ask(channel=other)

    released.set()
    await room.settle()
    assert len(zulip.in_topic(room.channel, "Summons")) == 50


async def test_each_opened_topic_is_a_new_one(room, zulip):
    room.say("It was, last week.", "disk full")
    await room.start()
    for number, title in enumerate(["Disk full", "No\nroom " * 20, "No\nroom " * 20]):
        await room.open(title, f"Alert {number}.")
    alerts = [await zulip.posted(f"Alert {number}.") for number in range(3)]

    assert alerts[0].topic.startswith("Disk full (")
    assert all(len(zulip.in_topic(room.channel, alert.topic)) == 1 for alert in alerts)
    await room.ask(alerts[1].topic)
    assert await room.summons.sql("SELECT thread FROM conversations") == [(str(alerts[1].id),)]


async def test_a_dropped_opening_or_file_is_not_posted_again(room, zulip):
    await room.start()
    for send in (room.open("Disk full", "Alert."), room.post("", files=(File("a.png", png()),))):
        zulip.fail("post", "dropped")
        await send
        await room.settle()
    assert not zulip.faults
    assert [post.topic for post in zulip.posts] == ["Disk full", "Summons"]


async def test_an_earlier_post_with_the_same_text_is_not_taken_for_a_failed_one(room, zulip):
    await room.start()
    for _ in range(2):
        zulip.fail("post", "server_error")
        await room.post("Again.")
        await room.settle()
    assert len(zulip.posts) == 2


async def test_where_edits_are_refused_only_a_status_is_left_as_it_was(room, zulip, summons):
    zulip.may_edit = False
    await room.start()
    _, step = await room.hold()
    await summons.hurry(lambda: "Thinking" in zulip.posts[-1].content)
    step.release()
    await zulip.posted("secret")
    await room.post("May I?", id="question")
    await room.settle()
    await room.post("Approved.", edits="question")
    await room.settle()
    assert [post.content for post in zulip.posts[3:]] == ["May I?", "Approved."]
    assert not await summons.parked()


async def test_posts_keep_to_the_limit_that_the_server_has(room, zulip):
    zulip.message_limit = 1000
    await room.start()
    await room.post("\\* " * 1000)
    await room.settle()
    assert "".join(post.shown.text for post in zulip.posts).count("*") == 1000


async def test_the_clients_own_settings_have_no_effect(room, tmp_path, monkeypatch):
    (tmp_path / ".zuliprc").write_text("not even a config file")
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CONFIG", "API_KEY", "EMAIL", "CERT", "CERT_KEY", "CERT_BUNDLE", "ALLOW_INSECURE"):
        monkeypatch.setenv(f"ZULIP_{name}", str(tmp_path / ".zuliprc"))
    monkeypatch.setenv("ZULIP_SITE", f"{room.zulip.origin}/elsewhere")
    await room.start()
    assert await room.ask()


async def test_a_wrong_site_names_the_fix(zulip, summons):
    lines = zulip.room().replace(zulip.origin, f"{zulip.origin}/login")
    await summons.start(f'[rooms.team]\n{lines}\nallow = "everyone"', ready=False)

    async def advised():
        return "Set `site`" in (await summons.problems()).get("rooms.team", "")

    await until(advised)


@pytest.mark.skipif(not spec.FILE.exists(), reason="no copy of Zulip's OpenAPI document")
def test_the_spec_check_finds_faults():
    request = {"type": "stream", "to": 1, "content": "x"}
    answer = {"result": "success", "msg": "", "id": 1}
    assert not list(spec.faults_of("post", "/messages", request, answer))
    wrong = (request | {"subjct": "x"}, answer | {"id": "1"})
    assert len(list(spec.faults_of("post", "/messages", *wrong))) == 2
