"""Routes, a channel's own `allow`, and follow-ups."""

import random
import re

import pytest

from summons_core.errors import FixSetup
from summons_core.resources import Agent, Route
from summons_policy.routes import KEYS, Routes
from summons_store import resources
from tests.standins.telegram import STRANGER
from tests.steering.crew import OPERATOR, principal

# Each piece of a glob, with what it means as a regular expression.
PIECES = {"a": "a", "b": "b", "ab": "ab", "/": "/", "*": "[^/]*", "?": "[^/]"}
PIECES |= {"[ab]": "[ab]", "[!a]": "[^a/]", "[]a]": r"[\]a]"}


@pytest.mark.parametrize("seed", range(20))
def test_the_matcher_agrees_with_regular_expressions(seed):
    rng = random.Random(seed)

    def rule(number):
        terms = [
            (rng.choice(KEYS), rng.choices(list(PIECES), k=rng.randint(0, 4)))
            for _ in range(rng.randint(1, 2))
        ]
        match = " ".join(f"{key}={''.join(pieces)}" for key, pieces in terms)
        patterns = [(k, ".+" if p == ["*"] else "".join(map(PIECES.get, p))) for k, p in terms]
        return Route(match=match, agent=str(number)), patterns

    def value():
        return "".join(rng.choices("aab]/", k=rng.randint(0, 4)))

    def matches(patterns, facts):
        return all(any(re.fullmatch(p, v) for v in facts[key]) for key, p in patterns)

    rules = [rule(number) for number in range(30)]
    routes, found = Routes(route for route, _ in rules), set()
    for _ in range(200):
        facts = {key: [value() for _ in range(rng.randint(1, 2))] for key in KEYS}
        expected = next((route for route, patterns in rules if matches(patterns, facts)), None)
        assert routes.first(facts) == expected
        found.add(expected)
    assert len(found) > 2


async def test_a_route_gives_a_topic_unless_one_is_pinned(crew, summons):
    await crew.start(f'[[routes]]\nmatch = "sender={principal(OPERATOR)}"\ntopic = "ops"\n')
    assert await crew.send("{bot} one") == "started"
    assert await crew.send("{bot} two", by=OPERATOR) == "started"
    assert await crew.send("{bot} three") == "joined"
    await crew.send("{bot} #shared")
    assert await crew.send("{bot} four", by=OPERATOR) == "started"
    assert await summons.sql("SELECT topic FROM runs ORDER BY 1") == [("",), ("ops",), ("shared",)]


async def test_what_is_made_at_run_time_beats_a_catch_all_and_outlives_apply(crew, summons):
    named = crew.telegram.group()
    routes = (
        f'[[routes]]\nmatch = "chat_jid=telegram:*/{-named.id}"\nagent = "team/ada"\n'
        '[[routes]]\nmatch = "chat_jid=telegram:group/*"\nagent = "vault"\n'
    )
    await crew.start(routes, groups=[named])
    elsewhere = await summons.replica().start(services=[])
    made = [("agents", "main/new", Agent()), ("agents", "vault", Agent(persona="An impostor."))]
    for chat in (crew.group, named):
        made.append(("routes", chat.jid, Route(match=f"chat_jid={chat.jid}", agent="main/new")))
    sealer = elsewhere.runtime.sealer
    await elsewhere.runtime.commit(None, *(resources.add(sealer, *m, source="test") for m in made))
    await elsewhere.stop()

    assert "Pong from main/new" in await crew.say("/ping")
    await summons.apply(crew.toml(routes, groups=[named]))
    assert "new: Noted." in await crew.say("{bot} hello")
    assert "ada: Noted." in await crew.say("{bot} hello", chat=named)
    assert summons.runtime.settings.config.agents["vault"].persona == "Persona of vault."


async def test_an_observed_channel_takes_commands_but_no_request(crew, model):
    await crew.start('[[routes]]\nanswer = "none"\n')
    assert await crew.send("{bot} @ada") == "observed"
    assert await crew.send("/new hello") == "command /new"
    assert not model.requests


async def test_a_channel_can_have_an_allow_of_its_own(crew, telegram):
    wide, narrow = telegram.group(), telegram.group()
    room = f'channel_allow = {{ "{wide.id}" = "everyone", "{narrow.id}" = ["user:102"] }}'
    await crew.start(room=room, groups=[wide, narrow])
    assert await crew.send("{bot} hello", by=STRANGER) == "refused not-allowed"
    assert await crew.send("{bot} hello", by=STRANGER, chat=wide) == "started"
    assert await crew.send("{bot} hello", chat=narrow) == "refused not-allowed"


async def test_a_narrowed_channel_opens_no_direct_messages(crew, telegram, start):
    await start(telegram.toml(crew.group) + f'channel_allow."{crew.group.id}" = "user:102"\n')
    assert await crew.send("hello", chat=telegram.direct()) == "refused not-allowed"


async def test_follow_ups_need_no_mention_only_while_a_run_is_open(crew, model, summons):
    await crew.start()
    await crew.send("{bot} hello")
    assert await crew.send("off by default") == "observed"
    await summons.apply(crew.toml(room="follow_ups = true"))
    assert await crew.send("a remark", by=STRANGER) == "observed not-allowed"
    await crew.say("and this")
    assert model.requests[-1].last.endswith("says:\nand this")
    assert '"text":"a remark"' in model.requests[-1].text
    await crew.send("/stop")
    assert await crew.send("among ourselves") == "observed"


@pytest.mark.parametrize(
    ("room", "more", "key"),
    [
        ("", '[[routes]]\ntopic = "two words"\n', "routes[0].topic"),
        ("", '[[routes]]\ntopic = "Upper"\n', "routes[0].topic"),
        ("", '[roles.staff]\nmembers = ["101"]\n', "roles.staff.members[0]"),
        ('channel_allow.-5 = "anyone"', "", "rooms.team.channel_allow.-5[0]"),
        ('channel_allow.general = "everyone"', "", "rooms.team.channel_allow.general"),
    ],
)
async def test_a_mistake_in_the_config_is_named(crew, room, more, key):
    with pytest.raises(FixSetup, match=re.escape(key)):
        await crew.start(more, room=room)
