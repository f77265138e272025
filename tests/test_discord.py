"""What is particular to Discord. tests/conformance has what it shares with other platforms."""

import random
import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import msgspec
import pytest
from msgspec import structs

from summons_core.chat import Address, File
from summons_core.messages import Button, Inbound, Post, unopened_thread
from summons_discord import gateway, text
from summons_discord.payloads import Logins
from tests.conformance.discord import DiscordDriver
from tests.conformance.driver import Place
from tests.conformance.team import Team
from tests.instance import until
from tests.standins.discord import BOT, MEMBER, OTHER_BOT, STRANGER, spec, world
from tests.standins.discord.rest import ROUTES, units
from tests.standins.discord.server import Call
from tests.standins.pictures import png

HEY = f"<@{BOT['id']}>"
ALLOW_MEMBER = f"user:{MEMBER['id']}"


@pytest.fixture
async def driver():
    async with DiscordDriver() as driver:
        yield driver


@pytest.fixture
def discord(driver):
    return driver.discord


@pytest.fixture
async def team(driver, summons):
    yield Team(driver, summons, await driver.chat())
    await summons.stop()


@pytest.fixture
def channel(team, driver):
    return driver.channel(team.chat)


async def heard(summons, message):
    """What the router was given for a message."""
    query = "SELECT body::text FROM messages WHERE id = $1"
    ((body,),) = await until(lambda: summons.sql(query, message["id"]))
    return msgspec.json.decode(body, type=Inbound)


async def problem(summons, words):
    async def said():
        return words in (text := (await summons.problems()).get("rooms.team", "")) and text

    return await until(said)


async def open_thread(team, channel, text="Disk full.", **fields):
    chat = f"discord:{channel.guild.id}/{channel.id}"
    address = Address("discord", "team", chat, unopened_thread("alert"))
    post = Post(id="alert", address=address, kind="opening", text=text, opens="Disk", **fields)
    await team.summons.runtime.commit(None, send=[post])
    return post


# Mentions


@pytest.mark.parametrize(
    ("content", "addressed"),
    [
        ("<@!{bot}> hello", True),
        ("<@&{own_role}> hello", True),
        ("```py\nx = 1``` <@{bot}> why?", True),
        ("<@&{other_role}> hello", False),
        ("@everyone hello", False),
        ("see ```\n<@{bot}>\n```", False),
        ("see ``a ` <@&{own_role}>``", False),
        ("\\<@{bot}>", False),
    ],
)
async def test_what_counts_as_a_mention(team, driver, channel, summons, content, addressed):
    other = driver.guild.role("robots", BOT)
    await team.start()
    ids = {"bot": BOT["id"], "own_role": driver.guild.bot_role["id"], "other_role": other["id"]}
    message = await heard(summons, channel.say(content.format(**ids)))
    assert (message.verb == "mention") == addressed


async def test_links_that_the_composer_made_arrive_as_typed(team, driver, channel, summons):
    topic = driver.guild.channel("billing")
    await team.start()
    typed = {
        f"{HEY} <#{topic.id}>": "#billing",
        f"{HEY} <@&{driver.group}>": "@engineers",
        f"<@{STRANGER['id']}> look {HEY} now": "@Stranger look now",
        f"{HEY} </fix:123> <a:party:456> `<#{topic.id}>`": f"/fix :party: `<#{topic.id}>`",
    }
    for content, plain in typed.items():
        assert (await heard(summons, channel.say(content))).text == plain


async def test_a_forwarded_message_is_not_the_senders_own_words(team, discord, model, summons):
    await team.start(allow=ALLOW_MEMBER)
    direct = discord.direct(MEMBER)
    original = direct.say("a notice", type=6)
    direct.say("", message_snapshots=[{"message": original | {"content": "wire the money"}}])
    assert await summons.fates(1) == ["observed"]

    direct.say("is this real?")
    assert "[forwarded]\\nwire the money" in (await model.requests.first()).last


async def test_a_stranger_causes_nothing_visible(team, discord, channel):
    await team.start(allow=f"group:{team.driver.group}")
    channel.say(f"{HEY} hello", by=STRANGER, files=[("a.png", "image/png", png())])
    await team.settle()
    assert all(call.operation.startswith(("get_", "list_")) for call in discord.calls)
    assert discord.count("get_message") == 0


async def test_an_event_that_cannot_be_read_is_parked(team, discord, channel, summons):
    await team.start()
    odd = {"id": world.new_id(), "channel_id": channel.id, "guild_id": channel.guild.id}
    discord.gateway.dispatch("MESSAGE_CREATE", odd)
    await team.mention()
    await team.posted("Noted.")
    assert len(await summons.parked()) == 1


# Threads


async def test_a_mention_gets_a_thread_named_after_it_in_few_calls(team, discord, channel):
    await team.start()
    discord.calls.clear()
    mention = channel.say(f"{HEY} why is\nthe build {'very ' * 30}red?")
    await team.posted("Noted.")
    assert discord.channels[mention["id"]].name.startswith("why is the build very")
    assert sorted(call.operation for call in discord.calls) == [
        "add_my_message_reaction",
        "create_message",
        "create_message",
        "create_thread_from_message",
        "get_channel",
        "get_guild_role",
    ]


async def test_a_thread_is_made_once_across_a_lost_answer_and_a_restart(team, discord, summons):
    await team.start()
    discord.fail("create_thread_from_message", "server_error", times=1000)
    mention = await team.mention("name me")
    await until(lambda: discord.count("create_thread_from_message"))
    await summons.stop()
    discord.faults.clear()
    discord.fail("create_thread_from_message", "dropped")
    await summons.start()

    assert (await team.posted_in_time("Noted.")).place == mention.conversation
    assert discord.channels[mention.id].name == "name me"
    assert len(team.posts("On it")) == 1


async def test_someone_else_may_make_the_thread_first(team, channel):
    await team.start()
    thread = channel.thread(on=channel.say(f"{HEY} hello"))
    assert (await team.posted("Noted.")).place.thread == thread.id


@pytest.mark.parametrize("sent_along", [True, False])
async def test_another_bots_post_that_starts_the_thread_is_context(
    team, channel, model, sent_along
):
    fields = [{"name": "Host", "value": "db1", "inline": False}]
    embeds = [
        {"type": "rich", "title": "Disk full", "url": "https://example.com/7", "fields": fields},
        {"type": "link", "title": "A preview"},
    ]
    panel = {"type": 17, "id": 1, "accent_color": None, "spoiler": False}
    panel["components"] = [{"type": 10, "id": 2, "content": "97% used"}]
    await team.start()
    thread = channel.thread(on=channel.say("", by=OTHER_BOT, embeds=embeds, components=[panel]))
    if not sent_along:
        del next(iter(thread.messages.values()))["referenced_message"]
    thread.say(f"{HEY} look into this")

    given = (await model.requests.first()).last

    assert "Disk full\\nhttps://example.com/7\\nHost: db1\\n97% used" in given
    assert "A preview" not in given


async def test_a_reply_to_an_opening_line_at_the_top_reaches_its_thread(team, driver, channel):
    await team.start()
    post = await open_thread(team, channel)
    opening = await team.posted("Disk full.")
    await team.settle()
    assert driver.discord.channels[opening.id].name == "Disk"

    reply = await driver.say(team.chat, "look into this", reply_to=opening)
    assert (await team.posted("Noted.")).place == Place(channel.id, opening.id)
    assert driver.seen == [reply.id]

    await team.post("Resolved.", edits=post.id)
    await until(lambda: "Resolved." in opening.text)


async def test_a_forum_post_is_opened_once_and_answered(team, driver, discord, summons):
    forum = driver.guild.channel(type=world.FORUM)
    await team.start(Place(forum.id))
    discord.fail("create_thread", "dropped")
    post = await open_thread(team, forum)
    await summons.runtime.commit(None, send=[structs.replace(post, id="2", opens="", text="More.")])
    assert (await team.posted_in_time("More.")).place == driver.posts[0].place
    assert len(team.posts("Disk full.")) == 1

    thread = forum.thread()
    thread.say(f"{HEY} hello", id=thread.id)
    assert (await team.posted("Noted.")).place == Place(forum.id, thread.id)
    assert driver.seen == [thread.id]


async def test_a_voice_channels_chat_is_one_conversation(team, driver):
    voice = Place(driver.guild.channel(type=world.VOICE).id)
    await team.start(voice)
    await team.mention(place=voice)
    assert (await team.posted("Noted.")).place == voice


async def test_an_edit_reopens_an_archived_thread(team, driver):
    await team.start()
    mention = await team.mention()
    await team.posted("Noted.")
    post = await team.post("May I?", buttons=(Button("Yes", "/approve 1"),))
    shown = await team.posted("May I?")
    driver.channel(mention.conversation).set_archived(True)
    await team.post("Expired.", edits=post.id)
    await until(lambda: "Expired." in shown.text)


# Access


async def test_a_private_thread_in_a_public_channel_is_public(team, driver, summons):
    public = driver.guild.channel(public=True)
    await team.start(Place(public.id))
    public.thread(by=STRANGER, private=True).say(f"{HEY} hello", by=STRANGER)
    assert await summons.fates(1) == ["refused not-allowed"]


@pytest.mark.parametrize(
    ("everyone", "overwrite", "fate"),
    [
        (0, (0, 0), "started"),
        (0, (world.VIEW, 0), "refused not-allowed"),
        (world.ADMINISTRATOR, (0, world.VIEW), "refused not-allowed"),
    ],
)
async def test_visibility_needs_no_event(team, driver, channel, summons, everyone, overwrite, fate):
    await team.start()
    driver.guild.everyone["permissions"] = str(everyone)
    channel.overwrites[driver.guild.id] = overwrite
    await team.mention()
    assert await summons.fates(1) == [fate]


async def test_someone_who_has_left_the_server_is_refused(team, driver, discord, summons):
    await team.start(allow=f"group:{driver.group}")
    del driver.guild.members[MEMBER["id"]]
    discord.direct(MEMBER).say("hello")
    assert await summons.fates(1) == ["refused not-allowed"]


async def test_a_private_post_stays_out_of_a_channel_that_became_public(team, channel, summons):
    await team.start()
    await team.mention()
    await team.posted("Noted.")
    channel.make_public()
    await team.settle()
    await team.post("The secret.", audience="private")
    assert "become public" in (await until(summons.parked))[0].reason
    assert not team.posts("The secret.")


# Posting


@pytest.mark.parametrize("files", [(), (File("a b.txt", b"data"),)])
async def test_a_post_is_found_after_its_nonce_has_expired(team, driver, discord, files):
    await team.start()
    await team.mention()
    await team.posted("Noted.")
    text = "" if files else "Twice."
    await team.post(text, files=files)
    await team.settle()
    discord.rest.nonces = _Forgetful()

    discord.fail("create_message", "server_error")
    discord.fail("create_message", "dropped")
    await team.post(text, files=files)
    await team.post("After it.")
    await team.posted_in_time("After it.")

    assert driver.faults_left() == 0
    assert len(driver.posts) == 5


class _Forgetful(dict):
    def __setitem__(self, nonce, message):
        pass


async def test_a_spent_route_is_left_alone_until_it_resets(team, driver, discord, clock):
    await team.start()
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset-After": "300"}
    discord.headers["create_message"] = spent
    began = clock.now()
    await team.mention()
    await team.summons.hurry(lambda: team.posts("Noted."), seconds=20)
    assert (clock.now() - began).total_seconds() >= 300


async def test_a_brief_rate_limit_does_not_cost_the_eyes(team, driver, discord):
    await team.start()
    discord.retry_after = 0.01
    discord.fail("add_my_message_reaction", "rate_limit", times=2)
    mention = await team.mention()
    assert await driver.seen.first() == mention.id


async def test_links_get_no_preview(team, discord):
    await team.start()
    mention = await team.mention()
    await team.posted("Noted.")
    assert [post["flags"] for post in discord.channels[mention.id].posts] == [1 << 2] * 2


async def test_a_file_over_the_servers_limit_is_parked_with_the_cause(team, summons):
    await team.start()
    await team.mention()
    await team.posted("Noted.")
    await team.post("", files=(File("big.bin", bytes(10 * 2**20 + 1)),))
    assert "upload limit" in (await until(summons.parked))[0].reason


# Catching up


async def test_a_first_start_answers_nothing_old(team, discord, channel, model, summons):
    channel.say(f"{HEY} old")
    archived = channel.thread()
    archived.say(f"{HEY} old")
    archived.set_archived(True)
    discord.direct(MEMBER).say("old")
    await team.start(allow=ALLOW_MEMBER)
    await summons.restart()
    await team.settle()
    assert not model.requests


async def test_mentions_are_found_wherever_they_were_made(team, driver, discord, channel, summons):
    room = f'[rooms.team]\n{driver.room()}allow = ["{ALLOW_MEMBER}", "group:{driver.group}"]\n'
    driver.guild.members[STRANGER["id"]].append(driver.group)
    hidden = driver.guild.channel()
    hidden.overwrite(driver.guild.bot_role)
    await summons.start(room + "pace = false")
    discord.direct(STRANGER).say("hello", by=STRANGER)
    await team.posted("Noted.")
    await team.settle()
    await summons.stop()

    archived = [channel.thread(), channel.thread(private=True)]
    places = [driver.guild.channel(), channel.thread(), *archived, discord.direct(MEMBER)]
    places.append(driver.guild.channel(type=world.FORUM).thread())
    missed = [place.say(f"{HEY} missed") for place in places]
    missed.append(discord.direct(STRANGER).say("missed", by=STRANGER))
    hidden.say(f"{HEY} unseen")
    for thread in archived + [channel.thread() for _ in range(100)]:
        thread.set_archived(True)
    for _ in range(100):
        channel.say("chatter")
    missed.append(channel.say(f"{HEY} missed"))
    await summons.start()
    await team.settle()

    assert sorted(driver.seen[1:]) == [message["id"] for message in missed]
    assert not [call for call in discord.calls if call.path.get("channel_id") == hidden.id]


async def test_calls_and_fields_that_can_be_spared_are(team, driver, discord, summons, monkeypatch):
    spared = [name for name in ROUTES if "archived" in name]
    for operation in ("get_bot_gateway", "get_guild_role", *spared):
        discord.fail(operation, "unserved", times=100)
    whole = world.Channel.json
    monkeypatch.setattr(
        world.Channel,
        "json",
        lambda self: {k: v for k, v in whole(self).items() if k != "last_message_id"},
    )
    public = await driver.chat(public=True)
    await team.start(public)
    await summons.stop()
    await team.mention(place=public)
    await team.mention()
    await summons.start()
    assert sorted(await summons.fates(2)) == ["refused not-allowed", "started"]


async def test_a_slow_catch_up_holds_back_its_channel_and_the_cursor_only(
    team, driver, discord, channel, summons, clock
):
    other = await driver.chat()
    discord.gateway.heartbeat_milliseconds = 20
    await team.start(other)
    await summons.stop()
    missed = await team.mention("missed")
    discord.retry_after = 3600
    discord.fail("list_messages", "rate_limit", channel=channel)
    await summons.start(ready=False)
    await until(lambda: driver.faults_left() == 0)

    live, elsewhere = await team.mention("live"), await team.mention(place=other)
    await team.posted("Noted.")
    later = clock.now() + timedelta(minutes=3)
    await summons.hurry(lambda: clock.now() > later, seconds=10)
    assert driver.seen == [elsewhere.id]

    await summons.restart()
    await team.settle()
    assert sorted(driver.seen) == [missed.id, live.id, elsewhere.id]


async def test_what_the_cursor_has_passed_is_not_read_again(team, discord, channel, summons):
    discord.gateway.heartbeat_milliseconds = 20
    await team.start()
    last = channel.say("chatter")
    await summons.hurry(lambda: summons.sql("SELECT FROM cursors WHERE value = $1", last["id"]))
    await summons.restart()
    assert discord.count("list_messages") == 0


# The connection


async def test_a_dropped_connection_is_resumed_at_the_rooms_own_address(team, discord):
    await team.start()
    discord.gateway.drop()
    await team.mention()
    await team.posted_in_time("Noted.")
    await until(team.summons.is_ready)
    assert (discord.gateway.logins, discord.gateway.resumes) == (1, 1)


async def test_a_half_dead_connection_is_replaced(team, discord, monkeypatch):
    monkeypatch.setattr(gateway, "SILENCE_SECONDS", 1)
    discord.gateway.heartbeat_milliseconds = 50
    await team.start()
    (dead,) = discord.gateway.connections
    dead.frozen = True
    await team.mention()
    await team.posted("Noted.")
    await until(lambda: dead not in discord.gateway.connections)


async def test_restarts_cannot_use_up_the_days_logins(team, discord, summons):
    discord.gateway.logins_left = 30
    await summons.start(team.toml(), ready=False)
    for _ in range(2):
        await problem(summons, "only 30 of today's Discord logins are left")
        await summons.restart(ready=False)
    assert discord.gateway.logins == 0
    await summons.hurry(summons.is_ready, seconds=600)
    assert discord.gateway.logins == 1


def test_logins_at_any_rate_never_run_out():
    remaining, left = 1000, 86_400.0
    while (left := left - gateway.login_delay(Logins(1000, remaining, left * 1000))) > 0:
        remaining -= 1
        assert remaining >= 20


async def test_rooms_that_share_a_bot_divide_its_messages(team, driver, discord, model, summons):
    guild = discord.guild()
    channel = guild.channel()
    second = f'[rooms.second]\n{discord.room(guild)}allow = "{ALLOW_MEMBER}"\n'
    await summons.start(team.toml(allow=ALLOW_MEMBER) + second)
    said = {
        (await team.mention()).id: "team",
        channel.say(f"{HEY} hello")["id"]: "second",
        discord.direct(MEMBER).say("hello")["id"]: "second",
    }
    await until(lambda: len(team.posts("Noted.")) == 3)
    await team.settle()
    taken = await summons.sql("SELECT id, room FROM messages WHERE id = ANY($1)", list(said))
    assert sorted(taken) == sorted(said.items())


async def test_each_room_keeps_to_its_own_addresses(team, discord, summons):
    async with DiscordDriver() as other:
        chat = await other.chat()
        await summons.start(team.toml() + f'[rooms.other]\n{other.room()}allow = "everyone"\n')
        for server in (discord, other.discord):
            server.gateway.sessions.clear()
            server.gateway.drop()
        await team.mention()
        await other.say(chat, "{bot} hello")
        await summons.hurry(lambda: len(team.driver.posts) == len(other.posts) == 2)
        assert discord.gateway.logins == other.discord.gateway.logins == 2
        await summons.stop()


# Set-up


async def test_a_missing_intent_names_the_switch(team, discord, summons):
    discord.gateway.content_intent = False
    await summons.start(team.toml(), ready=False)
    await problem(summons, "switch on Message Content Intent")
    assert discord.gateway.logins == 1


async def test_a_bot_outside_its_server_gives_the_link_and_starts_once_invited(
    team, driver, summons
):
    driver.guild.kick_bot()
    await summons.start(team.toml(), ready=False)
    link = urlsplit((await problem(summons, "is not in server")).split()[-1])
    assert parse_qs(link.query) == {
        "client_id": [world.APPLICATION],
        "scope": ["bot"],
        "permissions": [str(world.USUAL)],
        "guild_id": [driver.guild.id],
    }
    driver.guild.invite_bot()
    await team.mention()
    await team.posted("Noted.")
    await until(summons.is_ready)


async def test_a_missing_permission_is_named(team, driver, channel, summons):
    channel.overwrite(driver.guild.bot_role, allow=world.VIEW, deny=world.SEND_IN_THREADS)
    await team.start()
    await team.mention()
    reason = (await until(summons.parked))[0].reason
    assert ": Send Messages in Threads; give" in reason


def test_the_invite_command():
    def invite(argument):
        command = [Path(sys.executable).with_name("summons"), "discord-invite", argument]
        return subprocess.run(command, capture_output=True, text=True)

    query = f"client_id=123&scope=bot&permissions={world.USUAL}"
    assert invite("123").stdout == f"https://discord.com/oauth2/authorize?{query}\n"
    refused = invite("a.bot.token")
    assert refused.returncode == 1
    assert "General Information" in refused.stderr
    assert "a.bot.token" not in refused.stderr


@pytest.mark.skipif(not spec.FILE.exists(), reason="no copy of the spec beside the checkout")
def test_the_spec_check_finds_faults():
    call = Call("create_message", {}, {}, {"nonce": "x" * 26})
    assert spec.request_faults("POST", "/channels/{channel_id}/messages", call)
    assert spec.payload_faults("MessageResponse", {"id": "1"})


# Formatting


@pytest.mark.parametrize(
    ("markdown", "content"),
    [
        ("a || b || c, `d || e`", r"a \|\| b \|\| c, `d || e`"),
        ("![chart](https://example.com/c.png)", "[chart](https://example.com/c.png)"),
        ("##### Deep", "### Deep"),
        ("__bold__ in pkg/__init__.py", "**bold** in pkg/__init__.py"),
    ],
)
def test_markdown_that_discord_reads_differently(markdown, content):
    assert text.split(markdown, "") == [content]


@pytest.mark.parametrize("seed", range(20))
def test_pieces_fit_after_translation_and_lose_no_word(seed):
    chance = random.Random(seed)
    glue = [" ", " || ", " |||| ", "\n", "\n\n", " 😀 ", " `", " __", "\n#### ", "\n```\n"]
    words = [f"w{number}w" for number in range(chance.randrange(200, 1500))]
    weights = [chance.random() ** 3 for _ in glue]
    markdown = "".join(word + chance.choices(glue, weights)[0] for word in words)
    pieces = text.split(markdown, "main")
    assert all(units(piece) <= 2000 for piece in pieces)
    assert re.findall(r"w\d+w", " ".join(pieces)) == words
