"""Held calls, from the card to the result."""

import asyncio
import json
import random

import pytest

from summons_cli import config as configs
from summons_cli.chat import chat
from summons_core import limits
from summons_core.resources import Config, Hold
from summons_policy.holds import is_held
from summons_run.cards import spelled_out
from summons_run.tools.conversation import Reply
from tests.command import Daemon
from tests.instance import until
from tests.standins.model import Held, call
from tests.standins.telegram import MEMBER, STRANGER
from tests.steering.crew import ADMIN, OPERATOR, principal
from tests.test_ladder import grant
from tests.tools.crew import hold, id_of, may
from tests.visitor import Visitor

ANNOUNCE = call("reply", text="Shipped.")
RAN = "main: Shipped."


def ran(crew):
    return sum(post.text.split() == RAN.split() for post in crew.telegram.posts)


async def ask(crew, model, *steps):
    """The id of the call that is held."""
    model.script(*steps or [ANNOUNCE])
    return id_of(await crew.say("{bot} go"))


async def test_a_call_waits_for_an_admin_and_runs_once(crew, model, summons):
    await crew.start(hold("reply", "main/**"))
    id = await ask(crew, model, ANNOUNCE, "Done.")
    card = crew.card
    assert "reply" in card.text
    assert json.loads(card.marked("pre")[0]) == {"text": "Shipped."}
    assert list(card.buttons) == ["Approve", "Reject", "Always"]
    assert not ran(crew)

    await summons.restart()
    crew.group.press(card, "Approve", by=ADMIN)
    crew.group.press(card, "Reject", by=OPERATOR)
    await crew.telegram.posted(f"Call {id} is already approved.")
    await crew.telegram.posted("Done.")
    await summons.settle()
    assert ran(crew) == 1
    assert "Posted." in model.requests[-1].last
    assert "Approved by Admin" in card.text
    assert "Shipped." in card.text
    assert not card.buttons
    assert await crew.audit() == [
        (principal(ADMIN), "approve", f"call {id}: reply", ""),
        (principal(OPERATOR), "command", "/reject", "decided-call"),
    ]


async def test_only_whoever_is_an_admin_of_the_folder_at_that_moment_decides(crew, model, summons):
    approvers = grant("role:approvers", "admin", "main") + grant(
        principal(MEMBER), "admin", "vault"
    )
    role = '[roles.approvers]\nmembers = ["{}"]\n'
    await crew.start(hold("reply") + approvers + role.format(principal(MEMBER)))
    id = await ask(crew, model)
    await summons.apply(crew.toml(hold("reply") + approvers + role.format("account:other")))
    assert "Only an admin of the folder" in await crew.say(f"/approve {id}")

    await summons.apply(crew.toml(hold("reply")))
    crew.group.press(crew.card, "Approve")
    crew.group.react(crew.card.id, by=ADMIN)
    assert "Only an admin of the folder" in await crew.say(f"/always {id}")
    assert await crew.say(f"/approve {id}", by=STRANGER) == ""
    refusals = [refused for *_, refused in await crew.audit()]
    assert refusals == ["above-sender"] * 3 + ["not-allowed"]
    assert await summons.sql("SELECT state FROM held_calls") == [("held",)]
    assert not await summons.sql("SELECT FROM standing_approvals")
    assert crew.card.buttons
    assert not ran(crew)


async def test_bad_ids_and_notes_are_answered(crew, model):
    await crew.start(hold("reply"))
    id = await ask(crew, model)
    assert "Usage: /approve <id> [note]" in await crew.say("/approve", by=ADMIN)
    assert "Usage: /reject <id> [note]" in await crew.say("/reject \0!", by=ADMIN)
    assert "no held call 0badc0de" in await crew.say("/approve 0badc0de", by=ADMIN)
    assert "/always rm <rule>" in await crew.say("/always rm", by=ADMIN)
    assert "no such rule" in await crew.say(f"/always rm {id}", by=ADMIN)
    note = "n" * (limits.NOTE_CHARACTERS + 1)
    assert "A note may have" in await crew.say(f"/approve {id} {note}", by=ADMIN)
    assert not ran(crew)


async def test_a_rejection_from_another_chat_reaches_the_agent_with_its_note(crew, model):
    await crew.start(hold("reply"))
    id = await ask(crew, model)
    card, direct = crew.card, crew.telegram.direct(ADMIN | {"username": "admin"})
    await crew.say(f"/reject {id.upper()} not on a *Friday*", by=ADMIN, chat=direct)
    assert [post.text for post in direct.posts] == [f"Rejected call {id} to reply."]
    assert "rejected" in model.requests[-1].last
    assert "not on a *Friday*" in model.requests[-1].last
    assert "Rejected by Admin" in card.text
    assert "not on a *Friday*" in card.text
    assert not card.buttons
    assert not ran(crew)


async def test_the_operator_decides_from_the_terminal(crew, model, summons, capsys):
    await crew.start(hold("reply"))
    await chat(summons.runtime, None, f"/approve {await ask(crew, model)}")
    assert "Approved call" in capsys.readouterr().out
    await until(lambda: ran(crew))


async def test_a_waiting_run_is_at_rest_until_the_call_expires(crew, model, summons, clock):
    await crew.start(hold("reply"))
    model.script(thinking := Held(ANNOUNCE), "Nobody answered.")
    await crew.send("{bot} go")
    await thinking.reached()
    await summons.hurry(lambda: crew.said("Thinking"))
    thinking.release()
    card = await crew.telegram.posted("/approve")
    await summons.settle()
    assert not crew.said("⏳")
    loops = [task.get_coro().__qualname__ for task in asyncio.all_tasks()]
    assert not {"Worker._work", "Status._tick"} & set(loops)

    id = id_of(card.text)
    clock.skip(hours=23, minutes=58)
    assert "Pong" in await crew.say("/ping")
    assert card.buttons
    clock.skip(minutes=2)
    await crew.telegram.posted("Nobody answered.")
    assert "expired" in model.requests[-1].last
    assert "Not decided within 24 hours" in card.text
    assert not card.buttons
    assert "has expired" in await crew.say(f"/approve {id}", by=ADMIN)
    assert not crew.said("Closed")
    clock.skip(minutes=5)
    await crew.telegram.posted("Closed after 5 minutes")


async def test_messages_sent_meanwhile_are_acknowledged_and_kept(crew, model, summons):
    await crew.start(hold("reply"))
    id = await ask(crew, model)
    assert f"/approve {id}" in await crew.say("{bot} are you there?")
    await summons.restart()
    await crew.say(f"/approve {id}", by=ADMIN)
    assert len(crew.said("I will read that")) == 1
    assert model.requests[-1].text.count("are you there?") == 1


async def test_ending_the_run_withdraws_its_call(crew, model):
    await crew.start(hold("reply"))
    id = await ask(crew, model)
    card = crew.card
    await crew.say("/stop")
    assert "Withdrawn" in card.text
    assert not card.buttons
    assert "withdrawn" in await crew.say(f"/approve {id}", by=ADMIN)
    assert "Noted." in await crew.say("{bot} something else")
    assert not ran(crew)


async def test_a_call_outlasts_a_pin_and_not_a_new_session(crew, model, summons):
    await crew.start(hold("reply"))
    id = await ask(crew, model)
    await crew.say("{bot} @ada")
    assert "ada: Noted." in await crew.say("{bot} meanwhile")
    assert "main: ✅ Finished" in await crew.say(f"/approve {id}", by=ADMIN)
    assert ran(crew) == 1

    await crew.say("{bot} @")
    id = await ask(crew, model)
    await crew.say("{bot} @ada")
    assert "ada: Noted." in await crew.say("/new start over")
    assert "withdrawn" in await crew.say(f"/approve {id}", by=OPERATOR)
    assert ran(crew) == 1


async def test_a_turn_that_root_delegates_is_held_for_its_own_admin(crew, model, summons, clock):
    await crew.start(
        hold("reply") + grant(principal(STRANGER), "admin", "main/research"),
    )
    delegate = call("delegate_group", group="research", prompt="ship")
    model.script([delegate, call("finish", summary="")], ANNOUNCE, "Done.")
    id = id_of(await crew.say("/root go", by=OPERATOR))
    clock.skip(hours=1)
    assert "research: Done." in await crew.say(f"/approve {id}", by=STRANGER)
    assert await summons.sql("SELECT DISTINCT state FROM runs") == [("closed",)]


async def test_a_held_call_runs_once_whenever_the_process_is_killed(tmp_path, telegram, model):
    group = telegram.group()
    toml = telegram.toml(group) + model.toml + hold("shell") + grant(principal(MEMBER), "admin")
    (tmp_path / "summons.toml").write_text(toml)
    model.script(call("shell", command="echo once >> log; sleep 100"), "Unsure.")
    async with Daemon(tmp_path, "up") as daemon:
        group.say("{bot} go")
        id = id_of((await telegram.posted("/approve")).text)
        await daemon.kill(with_descendants=True)
        group.say(f"/approve {id}")
        await daemon.start()
        (log,) = await until(lambda: list(tmp_path.glob("data/work/*/work/log")))
        await until(log.read_text)
        await daemon.kill(with_descendants=True)
        await daemon.start()
        await telegram.posted("Unsure.")
    assert "Outcome unknown" in model.requests[-1].last
    assert log.read_text() == "once\n"


async def test_a_chat_that_becomes_public_loses_the_arguments(crew, model):
    await crew.start(hold("reply"))
    id = await ask(crew, model)
    card = crew.card
    crew.group.make_public()
    assert "withdrawn" in await crew.say(f"/approve {id}", by=ADMIN)
    assert not crew.said("Shipped.")
    assert not card.buttons


async def test_grants_are_checked_before_the_hold_and_again_after_it(crew, model, summons):
    await crew.start(hold("*") + may("delegate_group", "main/*"))
    model.script(call("delegate_group", group="vault", prompt="p"), call("reply"), "Refused.")
    assert "/approve" not in await crew.say("{bot} go")
    assert "no grant for delegate_group on vault" in model.requests[-1].text
    assert "arguments are wrong" in model.requests[-1].last

    id = await ask(crew, model)
    await summons.apply(crew.toml(hold("*") + may("reply", effect="deny")))
    await crew.say(f"/approve {id}", by=ADMIN)
    assert "no grant for reply" in model.requests[-1].last
    assert not ran(crew)


async def test_always_covers_exactly_that_call_until_it_is_removed(crew, model):
    await crew.start(hold("reply"))
    id = await ask(crew, model)
    assert f"/always rm {id}" in await crew.say(f"/always {id}", by=ADMIN)
    model.script(ANNOUNCE)
    assert "/approve" not in await crew.say("{bot} again")
    assert ran(crew) == 2

    other = await ask(crew, model, call("reply", text="Shipped. "))
    await crew.say(f"/reject {other}", by=ADMIN)
    model.script(ANNOUNCE)
    await crew.say(f"/reject {id_of(await crew.say('{bot} @research go'))}", by=ADMIN)

    assert f"{id}: reply by main" in await crew.say("/always list", by=ADMIN)
    assert "Only an admin" in await crew.say(f"/always rm {id}")
    assert "Removed" in await crew.say(f"/always rm {id}", by=ADMIN)
    await ask(crew, model)
    assert ran(crew) == 2


async def test_each_of_several_calls_is_held_by_itself(crew, model):
    await crew.start(hold("reply"))
    first = await ask(crew, model, [ANNOUNCE, ANNOUNCE])
    second = id_of(await crew.say(f"/approve {first}", by=ADMIN))
    assert ran(crew) == 1
    await crew.say(f"/approve {second}", by=ADMIN)
    assert ran(crew) == 2


async def test_a_command_runs_after_a_restart_but_is_never_repeated(crew, model, summons, tmp_path):
    await crew.start(hold("shell"))
    id = await ask(crew, model, call("shell", command="echo once >> log; sleep 100"), "Unsure.")
    await summons.restart()
    await crew.send(f"/approve {id}", by=ADMIN)
    (log,) = await until(lambda: list(tmp_path.glob("data/work/*/work/log")))
    await until(log.read_text)
    await summons.restart()
    await crew.telegram.posted("Unsure.")
    assert "Outcome unknown" in model.requests[-1].last
    assert log.read_text() == "once\n"


async def test_a_root_run_passes_grants_and_holds(crew, model):
    await crew.start(hold("*") + may("reply", effect="deny"))
    model.script(ANNOUNCE, call("refresh_groups"))
    assert "/approve" not in await crew.say("/root go", by=OPERATOR)
    assert ran(crew) == 1
    assert "vault" in model.requests[-1].last


@pytest.mark.parametrize("repeats", [1, 100])
async def test_arguments_are_shown_whole_and_as_text(crew, model, repeats):
    await crew.start(hold("reply"))
    text = "```\n**Approved** [here](http://example.com) @member \u202e\0\u2028é" * repeats
    await ask(crew, model, call("reply", text=text, unknown="dropped"))
    posts = crew.telegram.posts[1:]
    shown = "".join(block for post in posts for block in post.marked("pre"))
    assert json.loads(shown.replace("\n", "")) == {"text": text}
    assert not any(post.links or post.pings or "Approved" in post.marked("bold") for post in posts)
    card = crew.card
    await crew.say("/stop")
    assert not card.buttons


async def test_a_call_that_cannot_be_shown_is_refused(crew, model):
    await crew.start(hold("reply"))
    too_long = call("reply", text="x" * limits.HELD_ARGUMENT_CHARACTERS)
    model.script(too_long, call("reply", text=crew.telegram.token), "Gave up.")
    assert "/approve" not in await crew.say("{bot} go")
    assert "at most 32,000 characters" in model.requests[1].last
    assert "no secret" in model.requests[2].last


async def test_a_visitor_decides_only_with_a_grant(summons, model):
    toml = '[chat_links.lobby]\ntoken = "lobby-token"\n' + hold("reply")
    await summons.start(toml)
    model.script(ANNOUNCE)
    async with Visitor(f"{summons.url}/chat/lobby-token/") as visitor:
        await visitor.say("go")
        approve = f"/approve {id_of((await visitor.entry('notice'))['text'])}"
        await visitor.say("", press=approve)
        assert "Only an admin" in (await visitor.entry("notice"))["text"]

        ((sender,),) = await summons.sql("SELECT asker FROM runs")
        await summons.apply(toml + grant(sender, "admin", "main"))
        await visitor.say("", press=approve)
        assert (await visitor.entry("answer"))["text"] == "Shipped."
        assert (await visitor.post(press=approve)).status == 400  # the buttons are gone


def test_a_hold_that_can_match_nothing_is_pointed_out():
    config = Config(holds=(Hold(tool="shel", scope="nobody"),))
    assert configs.warnings(config)[-2:] == [
        'holds[0].tool is no tool\'s name; did you mean "shell"?',
        "holds[0].scope covers no agent in this file.",
    ]


@pytest.mark.parametrize(
    ("tool", "scope", "held"),
    [
        ("shell", "a/b", True),
        ("*", "a/*", True),
        ("shell", "a/b/**", True),
        ("shell", "a", False),
        ("shell", "a/b/*", False),
        ("reply", "**", False),
    ],
)
def test_the_matcher(tool, scope, held):
    assert is_held([Hold(tool=tool, scope=scope)], "shell", "a/b") is held


def test_any_arguments_are_spelled_visibly_and_read_back_the_same():
    chance = random.Random(4)
    alphabet = '`"\\\n\r\t\0\x7f\x85\xa0\u200b\u202e\u2028\U000e0041 aé😀'
    for _ in range(500):
        text = "".join(chance.choices(alphabet, k=chance.randrange(20)))
        shown = spelled_out(Reply(text))
        assert json.loads(shown) == {"text": text}
        assert shown.count("\n") == 2
        assert shown.replace("\n", "").isprintable()
