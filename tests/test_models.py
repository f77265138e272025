"""The providers' real SDKs against the scripted model: tools, retries, cost and compaction."""

import json

import pytest

from summons_core import limits
from tests.instance import until
from tests.standins.model import Call, Cut, Fail, Held, Raw, call
from tests.standins.model_wire import ChatCompletions
from tests.visitor import Visitor, png

LOBBY = '[chat_links.lobby]\ntoken = "lobby-token"\n'
PROTOCOLS = {"anthropic": "messages", "openai": "responses", "openai-compatible": "chat"}
NAMES = {"anthropic": "claude-sonnet-5-6", "openai": "gpt-6.2-sol", "openai-compatible": "local"}


def model_toml(model, provider, key="default", **more):
    url = model.origin if provider == "anthropic" else model.url
    fields = {"provider": provider, "name": NAMES[provider], "base_url": url, "api_key": "k" * 20}
    lines = [f'{name} = "{value}"' for name, value in (fields | more).items()]
    return "\n".join([f"[models.{key}]", *lines, ""])


@pytest.fixture
def group(telegram):
    return telegram.group()


@pytest.fixture
def room(telegram, group):
    return telegram.toml(group)


@pytest.mark.parametrize("provider", PROTOCOLS)
async def test_tools_images_and_a_reloaded_history(telegram, group, room, start, model, provider):
    summons = await start(room + model_toml(model, provider))
    model.script(
        ["Let me see.", call("shell", command="expr 6 '*' 7"), call("teleport")], "It is 42."
    )
    group.say("{bot} what is this?", photo=png())
    await telegram.posted("It is 42.")
    await summons.restart()
    group.say("{bot} sure?")
    await telegram.posted("Noted.")
    last = model.requests[-1]
    assert (last.protocol, last.images) == (PROTOCOLS[provider], 1)
    assert "42\n" in last.text
    assert "You are main" in last.text
    ((cost,),) = await summons.sql("SELECT cost FROM runs")
    assert (cost > 0) == (provider != "openai-compatible")


@pytest.mark.parametrize("provider", PROTOCOLS)
async def test_the_web_chat_streams_from_every_provider(start, model, provider):
    summons = await start(LOBBY + model_toml(model, provider))
    model.script(call("teleport"), ["In ", "pieces."])
    async with Visitor(f"{summons.url}/chat/lobby-token/") as visitor:
        await visitor.say("hello")
        assert "In pieces." in str(await visitor.entry("answer"))
    assert [request.body["stream"] for request in model.requests] == [True, True]


async def test_an_error_is_retried_then_handed_to_the_fallback(telegram, group, room, start, model):
    models = model_toml(model, "openai-compatible", fallback="spare")
    summons = await start(room + models + model_toml(model, "anthropic", "spare"))
    model.script(Fail(500), Fail(429, headers={"Retry-After": "3"}), Fail(503), Fail(502))
    group.say("{bot} hello")
    await summons.hurry(lambda: [post for post in telegram.posts if "Noted." in post.text])
    assert [request.protocol for request in model.requests] == ["chat"] * 4 + ["messages"]


async def test_a_failure_is_said_in_the_thread_and_the_request_is_kept(
    telegram, group, room, start, model
):
    await start(room)
    model.script(Fail(400, "images are not supported"))
    group.say("{bot} what is this?", photo=png())
    await telegram.posted("HTTP 400, images are not supported")
    group.say("{bot} try again")
    await telegram.posted("Noted.")
    assert [request.images for request in model.requests] == [1, 0]
    assert "what is this?" in model.requests[-1].text


async def test_a_wrong_key_is_named_and_not_quoted(telegram, group, room, start, model):
    await start(room)
    model.script(Fail(401, "Incorrect API key provided: scrip***-key", "invalid_api_key"))
    group.say("{bot} hello")
    assert "***" not in (await telegram.posted("API key was refused")).text


async def test_a_model_that_cannot_be_reached_is_said_so(telegram, group, room, start, model):
    summons = await start(room + model.toml.replace(model.origin, "http://127.0.0.1:1"))
    group.say("{bot} hello")
    await summons.hurry(lambda: [post for post in telegram.posts if "gave no answer" in post.text])


@pytest.mark.parametrize("spender", ["room", "agent"])
async def test_a_budget_stops_model_calls_until_the_next_day(
    telegram, group, room, start, model, clock, spender
):
    budget = "budget_per_day = 1\n" if spender == "room" else "[agents.main]\nbudget_per_day = 1\n"
    await start(f"{room}{budget}{model.toml}price_per_million = [200, 0]\n")
    clock.skip(hours=24 - clock.now().hour)
    model.input_tokens = 10_000
    group.say("{bot} one")
    await telegram.posted("Noted.")
    group.say("{bot} two")
    await telegram.posted("budget of $1.00 is spent")
    clock.skip(days=1)
    await telegram.posted("$2.00")
    group.say("{bot} three")
    await until(lambda: len(model.requests) == 2)


@pytest.mark.parametrize("cause", ["counted", "refused"])
async def test_a_long_session_is_compacted(telegram, group, room, start, model, cause):
    summons = await start(room)
    model.input_tokens = 150_000 if cause == "counted" else None
    group.say("{bot} the first request, " + "at length " * 300)
    await telegram.posted("Noted.")
    model.input_tokens = None
    if cause == "refused":
        model.script(Fail(400, "maximum context length exceeded", "context_length_exceeded"))
    model.script("They asked about prices.", "Second answer.")
    group.say("{bot} the second request")
    await telegram.posted("Second answer.")
    assert "the first request" in model.requests[-2].text
    await summons.restart()
    group.say("{bot} the third request")
    asked = (await model.requests.first(lambda request: "third" in request.text)).text
    assert "the first request" not in asked
    assert asked.index("They asked about prices.") < asked.index("the second request")
    assert not [post for post in telegram.posts if "They asked" in post.text]


@pytest.mark.parametrize("provider", PROTOCOLS)
async def test_a_stream_that_breaks_off_is_not_taken_for_the_answer(start, model, provider):
    summons = await start(LOBBY + model_toml(model, provider))
    model.script(Cut("Half an"), "The whole answer.")
    async with Visitor(f"{summons.url}/chat/lobby-token/") as visitor:
        await visitor.say("hello")
        assert (await visitor.entry("answer"))["text"] == "The whole answer."


async def test_a_server_that_cannot_stream_still_answers(start, model):
    summons = await start(LOBBY)
    model.default = completion()
    async with Visitor(f"{summons.url}/chat/lobby-token/") as visitor:
        await visitor.say("hello")
        assert (await visitor.entry("answer"))["text"] == "Odd."


async def test_half_a_surrogate_pair_costs_no_answer(start, model):
    summons = await start(LOBBY)
    model.script(Call("teleport", '{"to": "\ud83d"}'), ["Lone \ud83d, split \ud83d", "\ude00"])
    async with Visitor(f"{summons.url}/chat/lobby-token/") as visitor:
        await visitor.say("hello")
        assert (await visitor.entry("answer"))["text"] == "Lone \ufffd, split 😀"


def completion(**changes):
    whole = ChatCompletions("scripted", ["Odd."], [], (1, 1)).whole() | changes
    return Raw(json.dumps({key: value for key, value in whole.items() if value is not None}))


@pytest.mark.parametrize(
    ("step", "posted"),
    [
        (completion(usage=None), "Odd."),
        (completion(choices=[]), "Noted."),
        (Raw("<p>A proxy's page</p>", "text/html"), "Noted."),
        (Fail(400, "half \ud83d"), "HTTP 400, half"),
    ],
)
async def test_an_odd_reply_is_no_fault(telegram, group, room, start, model, step, posted):
    await start(room)
    model.script(step)
    group.say("{bot} hello")
    await telegram.posted(posted)


async def test_a_model_that_hangs_is_left_for_the_fallback(
    telegram, group, room, start, model, monkeypatch
):
    monkeypatch.setattr(limits, "MODEL_SECONDS", 2)
    models = model_toml(model, "openai-compatible", fallback="spare")
    await start(room + models + model_toml(model, "openai", "spare"))
    model.script(Held("Never sent."))
    group.say("{bot} hello")
    await telegram.posted("Noted.")
    assert [request.protocol for request in model.requests] == ["chat", "responses"]


def small_model(request):
    if len(request.text) > 8000:
        return Fail(400, "request (9000 tokens) exceeds the available context size (2048 tokens)")
    return "Noted."


async def test_a_small_model_gets_as_much_of_the_conversation_as_fits(
    telegram, group, room, start, model
):
    await start(room)
    model.default = small_model
    for number in range(20):
        group.say(f"remark{number} " + "at length " * 100)
    group.say("{bot} the request")
    await telegram.posted("Noted.")
    asked = model.requests[-1].text
    assert "remark0" not in asked
    assert asked.index("remark19") < asked.index("the request")


async def test_a_request_that_cannot_fit_does_not_spoil_the_session(start, model):
    summons = await start(LOBBY)
    model.default = small_model
    async with Visitor(f"{summons.url}/chat/lobby-token/") as visitor:
        await visitor.say("at length " * 2000)
        assert "context size" in (await visitor.entry("notice"))["text"]
        await visitor.say("in short")
        assert (await visitor.entry("answer"))["text"] == "Noted."


async def test_a_turn_goes_on_after_it_is_compacted(telegram, group, room, start, model):
    await start(room)
    too_long = Fail(400, "too long", "context_length_exceeded")
    model.script(call("teleport"), too_long, "Asked to go far.", "Arrived.")
    group.say("{bot} go far")
    await telegram.posted("Arrived.")
    assert "Asked to go far." in model.requests[-1].last
    assert model.requests[-1].last.endswith("carry on with the unfinished request.")
