"""Invites, from the operator's command to the newcomer's first answer."""

import asyncio
import random
import string

import pytest

from summons_bus.bus import Envelope
from summons_core import limits
from summons_core.invites import find_code, hide_invites, new_code, new_token
from tests.instance import until
from tests.onboarding.house import (
    FOLDER_ADMIN,
    IN_CHARGE,
    OPERATOR,
    code_from,
    fetch,
    grant,
    link_in,
    person,
    principal,
    strangers,
)
from tests.standins.server import Record
from tests.standins.telegram import MEMBER, OTHER_BOT, STRANGER


async def test_an_invite_ties_a_stranger_to_the_folder_where_it_was_made(house, model):
    assert await house.ask(STRANGER, "let me in") == ""
    id, link = await house.invite()
    assert "/invite/" not in house.group.posts[0].text

    welcome = await house.ask(STRANGER, f"here it is: {(await code_from(link)).lower()}")
    assert welcome.startswith("You're in. Write here to talk to guide.")
    assert "guide: Noted." in (await house.ask(STRANGER, "what now?")).replace("\n", " ")
    assert "let me in" not in await house.everything_stored()
    assert len(model.requests) == 1
    assert await house.summons.sql(
        "SELECT actor, action, subject FROM audit WHERE actor <> 'file' ORDER BY id"
    ) == [
        (principal(OPERATOR), "invite", f"make {id}: 1 use on guide"),
        (principal(OPERATOR), "grant", f"allow {principal(STRANGER)} interact on guide"),
    ]
    assert await house.ask(STRANGER, "main, and you?") == ""
    assert (await fetch("GET", link))[0] == 410


@pytest.mark.parametrize("command", ["/invite", "/gate add * 1"])
async def test_only_an_operator_may(house, command):
    for who in (MEMBER, FOLDER_ADMIN):
        assert (
            await house.order(command, by=who) == f"Only an operator may use {command.split()[0]}."
        )
    await house.settle(*(house.group.say(command, by=who) for who in (STRANGER, OTHER_BOT)))
    await house.summons.apply(house.toml(IN_CHARGE + grant(OPERATOR, "admin", "guide", "deny")))
    await house.settle(house.group.say(command, by=OPERATOR))
    assert len(house.telegram.posts) == 2
    assert not await house.summons.sql("SELECT FROM invites UNION ALL SELECT FROM gates")


async def test_wrong_arguments_get_the_usage(house):
    wrong = ["0", "-1", "1001", "two", "²", "1 2", "1 0d", "91d", "9" * 20, "revoke", "list all"]
    for arguments in [*wrong, "revoke a\0b"]:
        assert (await house.order(f"/invite {arguments}")).startswith("Usage: /invite"), arguments
    assert "over the limit" in await house.order(f"/invite revoke {'a' * 1000}")
    assert await house.order("/invite list") == "No invite is open."


async def test_previews_and_codes_spend_no_use(house):
    id, link = await house.invite("2")
    for _ in range(3):
        status, page = await fetch("GET", link)
        assert (status, find_code(page)) == (200, None)
    assert not await house.summons.sql("SELECT FROM invite_codes")
    for _ in range(2 + limits.INVITE_SPARE_CODES):
        await code_from(link)
    assert (await fetch("POST", link))[0] == 429
    assert f"Invite {id} to guide: 2 of 2 uses left" in await house.order("/invite list")
    for method in ("GET", "POST"):
        assert (await fetch(method, f"{link[:-1]}%00"))[0] == 404


async def test_racers_on_two_replicas_get_exactly_its_uses(house):
    _, link = await house.invite("3")
    people = strangers(16)
    codes = await asyncio.gather(*(code_from(link) for _ in people))
    async with house.two_replicas(lambda: list(map(house.write, people, codes))):
        await until(lambda: all(map(house.heard, people)))
    winners = await house.admitted(people)
    assert len(winners) == 3
    for who in people:
        (answer,) = house.heard(who)
        assert answer.startswith("You're in" if who in winners else "That invite is used up")


async def test_a_code_works_once_however_many_send_it(house):
    _, link = await house.invite("9")
    people, code = strangers(8), await code_from(link)
    async with house.two_replicas(lambda: [house.write(who, code) for who in people]):
        await house.settle()
    assert [who for who in people if house.heard(who)] == await house.admitted(people)
    assert "8 of 9 uses left" in await house.order("/invite list")


async def test_codes_and_invites_expire(house, clock):
    (_, link), (_, longer) = await house.invite(), await house.invite("1 30d")
    code = await code_from(link)
    clock.skip(minutes=limits.INVITE_CODE_MINUTES)
    assert "code has expired" in await house.ask(STRANGER, code)
    clock.skip(days=limits.INVITE_DEFAULT_DAYS, minutes=-limits.INVITE_CODE_MINUTES - 5)
    code = await code_from(link)
    clock.skip(minutes=5)
    assert "invite is expired" in await house.ask(STRANGER, code)
    assert [(await fetch("POST", each))[0] for each in (link, longer)] == [410, 200]
    assert not await house.admitted([STRANGER])


async def test_revoking_stops_codes_that_are_already_out(house):
    id, link = await house.invite()
    code = await code_from(link)
    assert (await house.order(f"/invite revoke {id}")).startswith("Revoked")
    assert await house.order(f"/invite revoke {id}") == f"Invite {id} is already revoked."
    assert await house.order("/invite revoke nope") == "There is no invite nope."
    assert "invite is revoked" in await house.ask(STRANGER, code)
    assert (await fetch("GET", link))[0] == 410
    assert not await house.admitted([STRANGER])


async def test_wrong_codes_get_silence_and_a_rate_limit(house, clock):
    code = await code_from((await house.invite())[1])
    for _ in range(limits.INVITE_TRIES):
        assert await house.ask(STRANGER, new_code()) == ""
    assert await house.ask(STRANGER, code) == ""
    assert (await house.summons.fates(1))[-1] == "refused invite-rate"
    clock.skip(seconds=limits.INVITE_TRIES_SECONDS)
    assert "You're in" in await house.ask(STRANGER, code)


async def test_a_deny_wins_and_the_inviter_must_still_hold_the_folder(house):
    _, link = await house.invite()
    code = await code_from(link)
    await house.summons.apply(house.toml(IN_CHARGE + grant(STRANGER, "interact", "**", "deny")))
    assert await house.ask(STRANGER, code) == ""
    await house.summons.apply(house.toml(grants=""))
    assert await house.ask(STRANGER, code) == "That invite is no longer valid."
    assert await house.summons.sql("SELECT used FROM invites") == [(0,)]
    assert await house.summons.sql("SELECT refused FROM audit WHERE refused <> '' ORDER BY 1") == [
        ("denied",),
        (f"{principal(OPERATOR)} is not an admin of guide",),
        ("void",),
    ]


async def test_a_member_with_a_run_open_reaches_the_new_folder_next(house):
    _, link = await house.invite("2")
    assert "main:" in await house.ask(MEMBER)
    for _ in range(2):
        assert "You're in" in await house.ask(MEMBER, await code_from(link))
    answer = await house.ask(MEMBER)
    assert "guide:" in answer
    assert "main:" not in answer
    assert "1 of 2 uses left" in await house.order("/invite list")


async def test_both_are_told_that_a_target_needs_a_grant_of_its_own(house, shop):
    await house.summons.apply(house.toml(room=f'target = "shop"\n{shop}'))
    _, link = await house.invite()
    assert "also needs a repo: grant" in house.heard(OPERATOR)[0]
    assert "needs a grant too" in await house.ask(STRANGER, await code_from(link))
    assert "no access to the code" in await house.ask(STRANGER)


async def test_neither_credential_is_kept_logged_or_shown_to_an_agent(house, model, caplog):
    _, link = await house.invite("2")
    spent, pasted = await code_from(link), await code_from(link)
    await house.ask(STRANGER, spent)
    private = house.telegram.direct(OPERATOR)
    await house.settle(
        private.say("what is this?", by=OPERATOR, reply_to=private.posts[0].id),
        house.group.say(f"join at {link}"),
        house.group.say(f"{{bot}} is {pasted} a code?"),
    )
    shown = "".join(request.text for request in model.requests)
    assert shown.count("[secret]") == 3
    seen = shown + await house.everything_stored() + repr([vars(r) for r in caplog.records])
    assert [each for each in (link.rpartition("/")[2], spent, pasted) if each in seen] == []


async def test_the_operator_is_told_when_the_link_cannot_reach_them(house):
    newcomer = person(112, "operator")  # who has never written to the bot
    await house.summons.apply(house.toml(grant(newcomer, "admin")))
    house.group.say("/invite", by=newcomer)
    await house.telegram.posted("Write to me there first", chat=house.group)
    await until(house.summons.parked)
    assert "/invite/" not in await house.everything_stored()

    answer = await house.ask(newcomer, "/invite")
    assert (await fetch("GET", link_in(answer)))[0] == 200
    assert len(house.heard(newcomer)) == 1


async def test_a_code_is_hidden_when_its_message_is_parked(house):
    _, link = await house.invite()
    code = await code_from(link)
    await house.summons.sql("ALTER TABLE messages ADD CHECK (false) NOT VALID")
    house.write(STRANGER, f"my code is {code}")
    await house.summons.hurry(house.summons.parked)
    stored = await house.everything_stored()
    assert "my code is" in stored
    assert code not in stored


async def test_a_second_delivery_of_any_request_changes_nothing(house):
    bus, sent = house.summons.runtime.bus, Record()

    async def hear(message):
        sent.append(Envelope(message.subject, message.headers["Summons-Key"], message.data))

    async with bus.listen("summons.onboard.>", hear):
        _, link = await house.invite("2")
        await house.ask(STRANGER, await code_from(link))
        await house.order("/gate add * 1")
        for who in strangers(2):
            await house.ask(who)
        await house.order("/gate disable *")
        await house.order("/gate enable *")
        await house.settle()

    async def state():
        tables = ("invites", "gates", "gate_queue", "admissions", "audit", "posts")
        return [await house.summons.sql(f"SELECT * FROM {table}") for table in tables]

    before = await state()
    assert len(sent) == 10
    await bus.publish(list(reversed(sent)))
    await house.settle()
    assert await state() == before


def test_credentials_are_found_in_any_text_and_words_are_not():
    choose = random.Random(4)
    for _ in range(500):
        before, after = ("".join(choose.choices(string.printable, k=20)) for _ in range(2))
        code = new_code()
        assert find_code(f"{before}{code.lower()}{after}") == code
        for credential in (code, new_token()):
            assert hide_invites(f"{before}{credential}{after}") == f"{before}[secret]{after}"
    assert find_code("join-that-fast-team") is None
