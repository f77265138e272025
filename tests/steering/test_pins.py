"""Pins, prefixes and topics."""

from tests.standins.model import Held, call
from tests.standins.telegram import OTHER_BOT, STRANGER
from tests.steering.crew import principal
from tests.test_ladder import grant


async def test_a_pin_lasts_through_a_restart_until_it_is_cleared(crew, summons):
    await crew.start()
    assert "Pinned to main/research" in await crew.say("{bot} @Research")
    await summons.restart()
    assert "research: Noted." in await crew.say("{bot} hello")
    cleared = await crew.say("{bot} @")
    assert "main answers here" in cleared
    assert "research: ✅" in cleared
    assert "main: Noted." in await crew.say("{bot} hello")


async def test_a_name_is_a_child_then_a_path_then_a_handle(crew):
    await crew.start('[agents."main/ada"]\n')
    for name, folder in [
        ("ada", "main/ada"),
        ("main", "main"),
        ("main/research", "main/research"),
        ("deep", "main/research/deep"),
        ("ada", "team/ada"),
    ]:
        assert f"Pinned to {folder}." in await crew.say(f"{{bot}} @{name}")


async def test_any_other_name_is_text_for_the_agent(crew, model, summons):
    await crew.start()
    for text in ("@everyone", "@vault", "@vault open up", "@ada hello", "#two words", "#a#b"):
        assert "main: Noted." in await crew.say(f"{{bot}} {text}")
        assert model.requests[-1].last.endswith(f"says:\n{text}")
    await summons.apply(crew.toml(grant("telegram:user/101", "interact", "vault")))
    assert "Pinned to vault" in await crew.say("{bot} @vault")


async def test_only_someone_who_may_ask_that_agent_pins_it(crew):
    await crew.start(
        grant("telegram:user/101", "interact", "main/research", "deny")
        + grant(principal(STRANGER), "interact", "team/ada")
    )
    assert await crew.send("@ada") == "observed"
    assert await crew.send("{bot} @ada", by=OTHER_BOT) == "observed"
    assert await crew.send("{bot} @research") == "refused denied"
    assert await crew.send("{bot} @research look") == "refused denied"
    assert await crew.send("{bot} @main", by=STRANGER) == "refused not-allowed"
    assert await crew.send("{bot} #mine", by=STRANGER) == "refused not-allowed"
    assert await crew.send("{bot} @ada", by=STRANGER) == "command @pin"


async def test_a_working_run_finishes_its_turn_before_a_pin_closes_it(crew, model, telegram):
    await crew.start()
    model.script(working := Held(call("reply", text="Halfway.")), "Noted.", "All done.")
    await crew.send("{bot} work")
    await working.reached()
    await crew.send("{bot} @ada")
    assert await crew.send("{bot} hello") == "started"
    await telegram.posted("ada: Noted.")
    working.release()
    await telegram.posted("main: ✅")
    assert [post.text[:14] for post in telegram.posts[-3:-1]] == [
        "main: Halfway.",
        "main: All done",
    ]


async def test_pinning_back_rejoins_the_run_that_is_still_working(crew, model, summons):
    await crew.start()
    model.script(working := Held("First."), "Second.")
    await crew.send("{bot} work")
    await working.reached()
    await crew.send("{bot} @ada")
    await crew.send("{bot} @main")
    assert await crew.send("{bot} and this") == "joined"
    working.release()
    await crew.telegram.posted("main: Second.")
    await summons.settle()
    assert await summons.sql("SELECT state, side FROM runs") == [("open", False)]


async def test_runs_open_elsewhere_keep_their_agent_and_topic(crew, summons):
    await crew.start()
    earlier, here, later = (crew.group.open_topic() for _ in range(3))
    await crew.say("{bot} hello", topic=earlier)
    await crew.say("{bot} @ada", topic=here)
    await crew.say("{bot} #billing", topic=here)
    assert await crew.say("{bot} more", topic=earlier) == "main: Noted."
    assert "ada: Noted." in await crew.say("{bot} hello", topic=later)
    await crew.say("{bot} #", topic=here)
    assert await crew.say("{bot} more", topic=later) == "ada: Noted."
    assert await summons.sql("SELECT agent, topic, received FROM runs ORDER BY agent") == [
        ("main", "", 2),
        ("team/ada", "billing", 2),
    ]


async def test_each_topic_has_its_own_session_and_run(crew, model, summons):
    await crew.start()
    model.script(slow := Held("On the first."))
    await crew.send("{bot} the first matter")
    await slow.reached()
    assert await crew.send("{bot} #Billing") == "command #pin"
    assert await crew.send("{bot} the second matter") == "started"
    await crew.telegram.posted("Noted.")
    slow.release()
    await crew.say("/new")
    assert "cleared" in await crew.say("{bot} #")
    assert await crew.say("{bot} back again") == "main: Noted."
    assert "says:\nthe first matter" in model.requests[-1].text
    assert "says:\nthe second matter" not in model.requests[-1].text
    assert await summons.sql("SELECT topic, state FROM runs ORDER BY topic") == [
        ("", "open"),
        ("billing", "closed"),
    ]


async def test_a_prefix_sends_one_message_to_the_child(crew, model):
    await crew.start()
    await crew.say("{bot} hello")
    model.script("Three papers.", "Noted.", call("finish", summary="Two more."))
    assert await crew.say("{bot} @research find papers") == "research: Three papers."
    assert "Persona of main/research." in model.requests[-1].text
    assert model.requests[-1].last.endswith("says:\nfind papers")
    assert await crew.say("{bot} thanks") == "main: Noted."
    assert "Three papers." in model.requests[-1].last
    assert await crew.say("{bot} @research, more") == "research: Two more."


async def test_a_pin_follows_a_group_that_is_upgraded(crew, telegram):
    basic = telegram.group(basic=True)
    await crew.start(groups=[basic])
    await crew.say("{bot} @ada", chat=basic)
    upgraded = basic.upgrade()
    await crew.summons.hurry(lambda: crew.summons.sql("SELECT FROM chats"))
    assert "ada: Noted." in await crew.say("{bot} hello", chat=upgraded)


async def test_a_pin_lapses_with_the_grant_that_allowed_it(crew, summons):
    await crew.start(grant(principal(STRANGER), "interact", "vault"))
    await crew.say("{bot} @vault", by=STRANGER)
    await crew.say("{bot} #billing")
    assert "vault: Noted." in await crew.say("{bot} hello")
    await summons.apply(crew.toml())
    assert "Send @ alone" in await crew.say("{bot} the open run")
    assert await crew.send("/new a new one") == "refused pin-lapsed"
    await crew.say("{bot} @")
    assert "main: Noted." in await crew.say("{bot} hello")


async def test_a_prefix_reaches_no_further_than_the_grant_behind_the_pin(crew):
    more = '[agents."vault/keys"]\n' + grant("telegram:user/101", "interact", "vault")
    await crew.start(more)
    await crew.say("{bot} @vault")
    assert "vault: Noted." in await crew.say("{bot} @keys list them")
    await crew.say("{bot} @")
    await crew.summons.apply(crew.toml(more + '[[routes]]\nagent = "vault"\n'))
    assert await crew.say("{bot} @keys list them") == "keys: Noted."


async def test_a_run_that_is_taken_back_is_checked_on_its_own_code(crew, model, shop, summons):
    more = shop + grant(principal(STRANGER), "interact", "main")
    await crew.start(more, room='target = "shop"')
    model.script(working := Held("Done."))
    await crew.send("{bot} work")
    await working.reached()
    await crew.send("{bot} @ada")
    await crew.send("{bot} @main")
    await summons.apply(crew.toml(more))
    assert await crew.send("{bot} show me the code", by=STRANGER) == "refused asker-repo"


async def test_a_deny_on_a_repository_also_holds_for_someone_in_allow(crew, shop):
    deny = grant("telegram:user/101", "repo:shop", "main/*", "deny")
    await crew.start(shop + deny, room='target = "shop"')
    assert await crew.send("{bot} look") == "started"
    assert await crew.send("{bot} @research look") == "refused asker-repo"
    await crew.send("{bot} @research")
    assert await crew.send("{bot} look") == "refused asker-repo"
