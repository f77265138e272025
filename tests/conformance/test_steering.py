"""Commands and pins, as each platform delivers them."""

import pytest


async def test_commands_and_pins(team, driver, model, summons):
    thread = await driver.thread(team.chat)
    await summons.start(team.toml() + '[agents.main]\n[agents."main/research"]\n')
    for typed, answer in [
        ("/ping", "Pong from main"),
        ("@research find papers", "research: Noted."),
        ("@research", "Pinned to main/research"),
        ("#billing", "Pinned to the topic billing"),
        ("/new start over", "research: On it"),
        ("/stop", "research: 🛑 Stopped"),
        ("#", "The topic pin is cleared"),
        ("@", "main answers here"),
        ("/status", "Only an operator"),
    ]:
        await team.mention(typed, thread)
        assert (await team.posted(answer)).place == thread
        await summons.settle()
    assert [request.last.splitlines()[-1] for request in model.requests] == [
        "find papers",
        "start over",
    ]
    assert not [post.pings for post in driver.posts if post.pings]


@pytest.mark.parametrize("command", ["/stop", "/new"])
async def test_from_the_top_of_a_channel_only_ones_own_runs_end(team, driver, summons, command):
    if driver.platform not in ("slack", "discord"):
        pytest.skip("the top of a chat is a conversation like any other")
    await team.start()
    for person in ("member", "member", "stranger", "member"):
        await team.mention(by=person)
        await team.settle()
    latest = "SELECT max(started_at) FROM runs"
    await summons.sql(f"UPDATE runs SET origin = 'responses.pager' WHERE started_at = ({latest})")

    await team.mention(command)
    await team.settle()

    ended = (command == "/new", "stopped")
    assert await summons.sql(
        """SELECT ended_at IS NOT NULL, outcome FROM runs JOIN sessions s ON s.id = session
           ORDER BY started_at"""
    ) == [ended, ended, (False, None), (False, None)]
