"""A chat link's HTTP interface."""

import asyncio
import io
import os
import signal

import aiohttp
import msgspec
import pytest

from summons_cli.private import server_pid
from summons_core import limits
from summons_core.chat import Address, File, Sender
from summons_core.messages import Button, Draft, Post, live_subject
from tests.instance import until
from tests.standins.model import Held
from tests.visitor import Visitor, png, post_to

TOKEN = "lobby-token"
CONFIG = f'[agents.main]\n[chat_links.lobby]\ntoken = "{TOKEN}"\n'


@pytest.fixture
async def visitor(start):
    summons = await start(CONFIG)
    async with Visitor(f"{summons.url}/chat/{TOKEN}/") as visitor:
        yield visitor


@pytest.fixture
async def stranger(visitor):
    async with Visitor(visitor.link) as stranger:
        yield stranger


@pytest.fixture
async def answered(visitor):
    await visitor.say("Hello")
    await visitor.entry("answer")
    return visitor


def texts(events):
    return [event.data["text"] for event in events if event.name == "entry"]


async def test_a_message_is_answered_and_kept(visitor, model):
    model.script("It is **late**.")
    await visitor.say("What <b>time</b> is it?\0")
    await visitor.entry("answer")
    message, opening, answer = await visitor.history()
    assert (message["text"], message["html"]) == ("What <b>time</b> is it?\0", None)
    assert opening["kind"] == "opening"
    assert (answer["agent"], answer["html"]) == ("main", "<p>It is <strong>late</strong>.</p>\n")


async def test_an_answer_streams_as_markdown_before_it_is_whole(visitor, model):
    model.script(held := Held(" and so on", after="*First*"))
    async with visitor.events() as events:
        await visitor.say("Go")
        draft = await events.first(lambda event: event.name == "draft")
        assert draft.data["html"] == "<p><em>First</em></p>\n"
        held.release()
        answer = await events.first(lambda event: event.data.get("kind") == "answer")
    assert answer.data["text"] == "*First* and so on"


async def test_a_draft_is_shown_only_from_its_start_and_can_be_withdrawn(answered, summons):
    (address,) = await summons.sql("SELECT platform, room, chat, thread FROM conversations")

    async def drafted(*pieces):
        seen = len(events)
        for offset, text in pieces:
            draft = Draft("main", offset, text)
            await summons.runtime.bus.broadcast(live_subject(Address(*address)), draft)
        return (await events.first(lambda event: event.name == "draft", after=seen)).data["text"]

    async with answered.events() as events:
        assert await drafted((5, "missed its start"), (0, "😀a")) == "😀a"
        assert await drafted((9, "past a gap"), (2, "b")) == "😀ab"
        assert await drafted((0, "")) == ""


async def test_streams_are_limited_and_let_go(visitor, summons, monkeypatch):
    monkeypatch.setattr(limits, "CHAT_LINK_STREAMS", 1)
    listeners = summons.runtime.bus.on_reconnect
    async with visitor.events():
        with_stream = len(listeners)
        assert (await visitor.request("GET", "events")).status == 429
    await until(lambda: len(listeners) < with_stream)
    await visitor.say("Hello")
    await visitor.entry("answer")


async def test_visitors_share_nothing(visitor, stranger, model):
    await visitor.say("My own words", id="1", images=[png()])
    await visitor.entry("answer")
    await stranger.say("Others", id="1")
    await stranger.entry("answer")
    assert "My own words" not in model.requests[-1].text
    assert [entry["text"] for entry in await stranger.history()][::2] == ["Others", "Noted."]
    path = f"files/{(await visitor.history())[0]['files'][0]['id']}"
    assert (await visitor.request("GET", path)).body == png()
    assert (await stranger.request("GET", path)).status == 404


async def test_the_cookie_is_hidden_from_scripts_and_never_stored(answered, summons):
    reply = await answered.request("GET", headers={"X-Forwarded-Proto": "https"})
    cookie, *attributes = reply.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Lax", "Secure"} < set(attributes)
    stored = await summons.sql("SELECT body::text FROM messages")
    assert "web:visitor/" in str(stored)
    assert cookie.partition("=")[2][:16] not in str(stored)


async def test_a_retried_post_is_one_message(visitor, summons, model):
    await asyncio.gather(*(visitor.say("Once", id="same", images=[png()]) for _ in range(3)))
    await visitor.entry("answer")
    await summons.settle()
    assert [entry["kind"] for entry in await visitor.history()] == ["message", "opening", "answer"]
    assert [request.images for request in model.requests] == [1]


@pytest.mark.parametrize("path", ["", "/", "/history", "/events", f"/files/{'0' * 32}"])
async def test_an_unknown_token_is_not_found(visitor, summons, path):
    async with aiohttp.request("GET", f"{summons.url}/chat/wrong-tökén{path}") as response:
        assert response.status == 404
        assert response.headers["Referrer-Policy"] == "no-referrer"


async def test_reading_needs_the_cookie(visitor):
    async with aiohttp.request("GET", f"{visitor.link}history") as response:
        assert response.status == 403
        assert "cookie" in (await response.json())["detail"]


async def test_removing_a_link_ends_its_streams(answered, summons):
    async with answered.events() as events:
        await summons.apply("[agents.main]")
        await post_to(summons, "Not for you any more")
        await events.first(lambda event: event.name == "end")
    assert "Not for you any more" not in texts(events)
    assert (await answered.post(text="Hello?")).status == 404


async def test_bad_messages_are_refused_with_their_cause(visitor):
    as_json = {"Content-Type": "application/json"}

    def raw(data, **headers):
        return visitor.request("POST", data=data, headers=as_json | headers)

    refusals = [
        (visitor.post(text=" "), 400, "Send text"),
        (visitor.post(txet="Hello"), 400, "txet"),
        (visitor.post(text="Hello", id="a\n"), 400, "$.id"),
        (visitor.post(text="\ud800"), 400, "Cannot read"),
        (raw(b'{"text": "\xff"}'), 400, "Cannot read"),
        (raw(b"{"), 400, "Cannot read"),
        (visitor.post(text="x" * (limits.MESSAGE_CHARACTERS + 1)), 413, "100,000 characters"),
        (visitor.post(images=[png()] * 11), 413, "10 images"),
        (raw(io.BytesIO(bytes(limits.CHAT_LINK_REQUEST_BYTES + 1))), 413, "70 MiB"),
        (visitor.post(images=[png() + bytes(limits.IMAGE_BYTES)]), 413, "5 MiB"),
        (visitor.post(images=[b"<svg/>"]), 415, "Image 1 is not"),
        (visitor.request("POST", data='{"text": "Hello"}'), 415, "application/json"),
        (raw(b'{"text": "Hello"}', **{"Sec-Fetch-Site": "same-site"}), 403, "Another site"),
        (visitor.request("GET", f"history?before={2**70}"), 400, "before"),
        (visitor.request("GET", "files/%00"), 400, "id"),
    ]
    for request, status, cause in refusals:
        reply = await request
        assert (reply.status, cause in reply.body.decode()) == (status, True), reply
    assert await visitor.history() == []


async def test_a_link_has_one_rate_limit_for_all_its_visitors(visitor, stranger, clock):
    for number in range(limits.CHAT_LINK_MESSAGES_PER_MINUTE):
        await visitor.say(str(number))
    reply = await stranger.post(text="One more")
    assert reply.status == 429
    assert "60 messages a minute" in reply.json["detail"]
    clock.skip(seconds=int(reply.headers["Retry-After"]))
    await stranger.say("One more")


async def test_only_raster_images_are_shown_inline(answered, summons):
    files = (File("chart.html", png()), File('é"\r\n.png', b"<script>alert(1)</script>"))
    await post_to(summons, "", files=files)
    image, other = (await answered.entry("answer"))["files"]
    assert (image["image"], other["image"]) == (True, False)
    headers = (await answered.request("GET", f"files/{image['id']}")).headers
    assert headers["Content-Type"] == "image/png"
    headers = (await answered.request("GET", f"files/{other['id']}")).headers
    assert headers["Content-Type"] == "application/octet-stream"
    assert headers["Content-Disposition"] == "attachment; filename*=UTF-8''%C3%A9%22%0D%0A.png"
    assert headers["X-Content-Type-Options"] == "nosniff"


async def test_only_a_button_on_offer_can_be_pressed(answered, stranger, summons):
    offer = await post_to(summons, "May I?", buttons=(Button("Approve", "/approve 7"),))
    await answered.entry("answer")
    assert (await answered.post(press="/approve 8")).status == 400
    assert (await stranger.post(press="/approve 7")).status == 400
    async with summons.runtime.bus.listen("summons.in.>", _collect(published := [])):
        assert (await answered.post(press="/approve 7")).status == 202
        pressed = msgspec.json.decode((await until(lambda: published))[0])
    assert (pressed["verb"], pressed["text"]) == ("button", "/approve 7")
    await post_to(summons, "Approved.", edits=offer)
    assert (await answered.entry("answer"))["buttons"] == []
    assert (await answered.post(press="/approve 7")).status == 400


def _collect(bodies):
    async def collect(message):
        bodies.append(message.data)

    return collect


async def test_a_private_post_goes_to_the_same_visitor(answered, summons):
    ((sender,),) = await summons.sql("SELECT sender FROM messages")
    await post_to(summons, "Just for you", kind="notice", only_for=Sender(sender, "Visitor"))
    assert (await answered.entry("notice"))["text"] == "Just for you"


async def test_a_huge_post_is_whole_though_its_broadcast_is_a_head(answered, summons):
    text = "é" * 600_000
    async with summons.runtime.bus.listen("summons.live.*", _collect(broadcasts := [])):
        await post_to(summons, text, files=(File("big", bytes(2 * limits.MIB)),))
        assert (await answered.entry("answer"))["text"] == text
        head = msgspec.json.decode((await until(lambda: broadcasts))[0], type=Post | Draft)
    assert text.startswith(head.text) and head.files == ()


async def test_a_post_whose_outcome_was_not_recorded_appears_once(answered, summons):
    id = await post_to(summons, "Once")
    await summons.settle()
    await summons.sql("UPDATE posts SET done = false")
    await summons.sql("DELETE FROM post_parts")
    await post_to(summons, "Once", id=id)
    await summons.settle()
    assert [entry["text"] for entry in await answered.history()][2:] == ["Noted.", "Once"]
    assert await summons.parked() == []


async def test_a_stream_resumes_with_what_changed_meanwhile(answered, summons):
    status = await post_to(summons, "Thinking", kind="status")
    seen = (await answered.entry("status"))["revision"]
    await post_to(summons, "Meanwhile")
    await post_to(summons, "Worked", kind="status", edits=status)
    await summons.settle()
    await summons.restart()
    async with answered.events(headers={"Last-Event-ID": str(seen)}) as events:
        assert texts(events) == ["Meanwhile", "Worked"]
    assert [entry["text"] for entry in await answered.history()][3:] == ["Worked", "Meanwhile"]


async def test_racing_writers_are_streamed_once_each_and_paged_in_order(answered, summons):
    async with answered.events() as events:
        await asyncio.gather(
            *(answered.say(f"/chatid {number}") for number in range(30)),
            *(post_to(summons, f"Post {number}") for number in range(60)),
        )
        await summons.settle()
        history = await answered.history()
        await events.first(lambda event: event.data.get("id") == history[-1]["id"])
    assert len(history) == 3 + 30 * 2 + 60
    assert [event.data for event in events if event.name == "entry"] == history
    assert len((await answered.request("GET", "history")).json["items"]) == 50
    async with answered.events() as events:
        assert len(texts(events)) == len(history)


async def test_any_replica_serves_a_visitor(answered, summons, model):
    replica = await summons.replica().start(services=["webchat"])
    try:
        answered.link = f"{replica.url}/chat/{TOKEN}/"
        model.script("From afar")
        async with answered.events() as events:
            await answered.say("Again", images=[png()])
            await until(lambda: "From afar" in texts(events))
        assert model.requests[-1].images == 1
    finally:
        await replica.stop()


async def test_nothing_is_accepted_lost_or_doubled_while_nats_is_away(
    answered, summons, model, nats_data
):
    model.script("Back")
    async with answered.events() as events:
        nats = server_pid(nats_data, "nats")
        os.kill(nats, signal.SIGSTOP)
        try:
            assert (await answered.post(text="Still there?", id="1")).status == 503
        finally:
            os.kill(nats, signal.SIGKILL)
        await until(lambda: "Back" in texts(events))
        await answered.say("Still there?", id="1")
        await summons.settle()
    assert texts(events)[3:] == ["Still there?", "Back"]
    assert len(model.requests) == 2


async def test_the_adapter_runs_with_no_link_configured(start):
    summons = await start("[agents.main]")
    assert await summons.sql("SELECT FROM leases WHERE name LIKE 'webchat%'")
