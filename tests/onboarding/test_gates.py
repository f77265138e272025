"""Gates, as operators set them and strangers meet them."""

from summons_core import limits
from tests.instance import until
from tests.onboarding.house import IN_CHARGE, OPERATOR, code_from, grant, strangers
from tests.standins.telegram import MEMBER, OTHER_BOT, STRANGER


async def queue_up(house, count):
    people = strangers(count)
    return people, [await house.ask(who) for who in people]


async def test_with_no_matching_gate_a_stranger_gets_silence_and_is_not_quoted(house):
    assert "no gates" in await house.order("/gate")
    assert await house.ask(STRANGER, "private words") == ""
    await house.order("/gate add platform=slack 5")
    await house.order("/gate add platform=telegram sender=telegram:user/9* 5")
    assert await house.ask(STRANGER, "private words") == ""
    assert (await house.summons.fates(5)).count("refused not-allowed") == 2
    assert "private words" not in await house.everything_stored()


async def test_a_gate_answers_only_a_strangers_own_direct_message(house):
    await house.order("/gate add * 5")
    await house.settle(house.group.say("{bot} hello", by=STRANGER), house.write(OTHER_BOT))
    assert len(house.telegram.posts) == 1
    assert "main:" in await house.ask(MEMBER)
    assert "You're in" in await house.ask(STRANGER, "/start private words")
    assert "guide:" in await house.ask(STRANGER)
    assert await house.admitted([MEMBER, OTHER_BOT, STRANGER]) == [STRANGER]
    assert "private words" not in await house.everything_stored()


async def test_the_queue_moves_oldest_first_at_midnight_and_when_the_limit_rises(house, clock):
    assert await house.order("/gate add * 2/day") == "Gate * admits 2 a day to guide."
    people, answers = await queue_up(house, 6)
    assert [answer.startswith("You're in") for answer in answers] == [True] * 2 + [False] * 4
    assert "number 2 in the queue, and should be admitted at midnight" in answers[3]
    assert "number 3 in the queue, and should be admitted in about 2 days" in answers[4]
    assert await house.order("/gate list") == "* to guide: 2 of 2 admitted today, 4 waiting."

    await house.summons.restart()
    clock.skip(hours=12)
    await until(lambda: len(house.heard(people[3])) == 2)
    assert "number 2 in the queue" in await house.ask(people[5])
    assert await house.admitted(people) == people[:4]
    assert "guide:" in await house.ask(people[3])

    await house.order("/gate add * 3")
    await house.settle()
    assert await house.admitted(people) == people[:5]
    assert "You're in" in house.heard(people[4])[-1]


async def test_exactly_n_get_in_when_many_race_on_two_replicas(house):
    await house.order("/gate add * 4")
    people = strangers(24)
    async with house.two_replicas(lambda: [house.write(who) for who in people]):
        await until(lambda: all(map(house.heard, people)))
    assert len(await house.admitted(people)) == 4
    answers = [answer for who in people for answer in house.heard(who)]
    places = [int(answer.split()[3]) for answer in answers if "queue" in answer]
    assert (len(answers), sorted(places)) == (24, list(range(1, 21)))


async def test_places_are_told_under_a_rate_limit_and_the_queue_is_bounded(
    house, clock, monkeypatch
):
    monkeypatch.setattr(limits, "GATE_QUEUE", 1)
    await house.order("/gate add * 1")
    (_, waiting, _), answers = await queue_up(house, 3)
    assert answers[2] == "The queue is full. Write again another day."
    for _ in range(limits.GATE_REPLIES - 1):
        assert "number 1 in" in await house.ask(waiting)
    assert await house.ask(waiting) == ""
    clock.skip(seconds=limits.GATE_REPLIES_SECONDS)
    assert "number 1 in" in await house.ask(waiting)


async def test_disabling_keeps_the_queue_and_removing_closes_it(house, clock):
    await house.order("/gate add * 1")
    people, _ = await queue_up(house, 3)
    assert await house.order("/gate disable *") == "Gate * is disabled."
    clock.skip(days=1)
    assert await house.ask(people[1]) == ""
    assert await house.order("/gate") == "* to guide: 0 of 1 admitted today, 2 waiting, disabled."
    await house.order("/gate enable *")
    await house.settle()
    assert await house.admitted(people) == people[:2]

    await house.order("/gate rm *")
    await house.settle()
    assert "has been closed" in house.heard(people[2])[-1]
    assert await house.ask(people[2]) == ""
    await house.order("/gate add * 1")
    assert "number 1 in" in await house.ask(people[2])


async def test_after_a_revocation_only_an_invite_lets_someone_back(house, clock):
    await house.order("/gate add * 5")
    await house.ask(STRANGER)
    for _ in range(2):  # the grant was the gate's, then an invite's
        await house.revoke(STRANGER)
        clock.skip(days=1)
        assert await house.ask(STRANGER) == ""
        assert not await house.admitted([STRANGER])
        assert "You're in" in await house.ask(STRANGER, await code_from((await house.invite())[1]))


async def test_someone_who_cleared_their_pin_is_led_back_and_not_counted_again(house):
    await house.order("/gate add * 1")
    await house.ask(STRANGER)
    await house.ask(STRANGER, "@")
    assert "You're in" in await house.ask(STRANGER)
    assert "guide:" in await house.ask(STRANGER)
    assert "1 of 1 admitted today, 0 waiting" in await house.order("/gate")


async def test_someone_denied_takes_no_place(house):
    await house.order("/gate add * 1")
    people, _ = await queue_up(house, 3)
    denies = [grant(who, "interact", "guide", "deny") for who in (people[1], STRANGER)]
    await house.summons.apply(house.toml(IN_CHARGE + "".join(denies)))
    assert await house.ask(STRANGER) == ""
    await house.order("/gate add * 2")
    await house.settle()
    assert await house.admitted(people) == [people[0], people[2]]
    assert len(house.heard(people[1])) == 1


async def test_a_gate_closes_when_its_operator_is_one_no_longer(house, clock):
    await house.order("/gate add * 1")
    people, _ = await queue_up(house, 2)
    await house.summons.apply(house.toml(grant(MEMBER, "admin")))
    clock.skip(days=1)
    await until(lambda: house.summons.sql("SELECT FROM gates WHERE NOT enabled"))
    assert await house.admitted(people) == people[:1]
    await house.order("/gate enable *", by=MEMBER)
    await house.settle()
    assert await house.admitted(people) == people


async def test_the_gate_with_the_most_terms_takes_a_stranger(house):
    assert "to main" in await house.ask(OPERATOR, "/gate add * 5")
    assert await house.order("/gate add * 9") == "Gate * leads to main; remove it first."
    await house.order("/gate add sender=telegram:user/102 platform=telegram 5")
    assert "talk to guide" in await house.ask(STRANGER)
    assert "talk to main" in await house.ask(strangers(1)[0])
    assert "Removed" in await house.order("/gate rm `platform=telegram sender=telegram:user/102`")


async def test_wrong_arguments_are_named(house):
    for arguments in ("add", "add *", "add 5", "add * 0", "add * 1001", "add * x", "rm", "open *"):
        assert (await house.order(f"/gate {arguments}")).startswith("Usage: /gate"), arguments
    assert '"colour" is not one of platform' in await house.order("/gate add colour=red 5")
    assert "not of the form key=pattern" in await house.order("/gate add * platform=slack 5")
    for verb in ("rm", "enable", "disable"):
        assert (await house.order(f"/gate {verb} *")).startswith("There is no gate *")


async def test_invites_and_gates_are_limited_in_number(house, monkeypatch):
    monkeypatch.setattr(limits, "GATES", 1)
    monkeypatch.setattr(limits, "OPEN_INVITES", 1)
    for first, second in (("/invite", "/invite"), ("/gate add * 1", "/gate add room=team 1")):
        assert "the limit" not in await house.order(first)
        assert "the limit" in await house.order(second)
