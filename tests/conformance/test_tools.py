"""What the tools need of a platform: buttons on a held call, and a place for an agent's message."""

import pytest

from tests.instance import until
from tests.standins.model import call
from tests.test_ladder import grant
from tests.tools.crew import hold, may


@pytest.mark.needs("buttons")
async def test_a_press_approves_a_held_call_only_for_an_admin(team, driver, summons, model):
    toml = team.toml() + hold("reply")
    await summons.start(toml)
    model.script(call("reply", text="a < b && *c*"), "Done.")
    asked = await team.mention()
    card = await team.posted("/approve")
    assert card.place == asked.conversation
    assert card.code == ['{\n  "text": "a < b && *c*"\n}']
    await team.settle()
    await driver.press(card, "Approve")
    await team.posted("Only an admin of the folder")
    assert len(model.requests) == 1

    member = f"{driver.platform}:user/{driver.user('member')}"
    await summons.apply(toml + grant(member, "admin", "main"))
    await driver.press(card, "Approve")
    await team.posted("Done.")
    await until(lambda: "Approved by" in card.text)
    assert card.buttons == []


async def test_an_injected_message_keeps_out_of_other_threads(team, driver, summons, model):
    other = await driver.chat()
    await summons.start(team.toml(other) + may("inject_message"))
    thread = await driver.thread(other)
    await team.mention(place=thread)
    await team.posted("Noted.")
    ((jid,),) = await summons.sql("SELECT DISTINCT chat FROM conversations")

    inject = call("inject_message", chat_jid=jid, content="the build is red")
    model.script(inject)
    model.default = lambda request: "Heard." if "(agent:main) says" in request.last else "Sent."
    await team.mention()
    place = (await team.posted("Heard.")).place
    assert place.chat == other.chat
    assert place != thread
