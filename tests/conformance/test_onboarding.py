"""Invites and gates, on every platform."""

import pytest

from tests.onboarding.house import code_from, link_in


@pytest.fixture
async def operated(team, driver):
    """The member is an operator, and the only one who may ask."""
    member = driver.user("member")
    grant = f'[[grants]]\nprincipal = "{driver.platform}:user/{member}"\naction = "admin"\n'
    directs = [await driver.direct(person) for person in ("member", "stranger")]
    await team.summons.start(team.toml(allow=f"user:{member}") + grant)
    return directs


async def test_an_invite_lets_a_stranger_in_and_no_agent_sees_it(team, driver, operated, model):
    operator, stranger = operated
    await team.mention("/invite")
    private = await team.posted("/invite/")
    assert private.place.chat == operator.chat
    link = link_in(private.text)
    code = await code_from(link)
    await driver.say(stranger, code, by="stranger")
    assert (await team.posted("You're in")).place.chat == stranger.chat

    await driver.say(stranger, "hello", by="stranger")
    assert (await team.posted("Noted.")).place.chat == stranger.chat
    await driver.say(operator, "hello")
    await team.settle()
    shown = "".join(request.text for request in model.requests)
    assert (len(model.requests), code in shown, link in shown) == (2, False, False)


async def test_a_gate_lets_a_stranger_in(team, driver, operated):
    _, stranger = operated
    await team.mention("/gate add * 1")
    await team.posted("admits 1 a day")
    await driver.say(stranger, "may I?", by="stranger")
    await team.posted("You're in")
    await driver.say(stranger, "hello", by="stranger")
    assert (await team.posted("Noted.")).place.chat == stranger.chat
