"""What an operator is told about responses."""

import json

from tests.command import Daemon, run
from tests.hooks.serving import post
from tests.instance import KEY, until
from tests.responses.on_call import TOKEN


async def command(summons, *arguments):
    servers = {"SUMMONS_DATABASE_URL": summons.database_url, "SUMMONS_NATS_URL": summons.nats_url}
    return await run(summons.folder, *arguments, SUMMONS_KEY=KEY, **servers)


async def test_the_log_and_the_events_have_every_request(team, summons):
    await team.start(max_open=1)
    events = []

    async def note(event):
        events.append(json.loads(event.data))

    async with summons.runtime.bus.listen("summons.event.delivery.>", note):
        await team.fate("disk", title="Disk full")
        await team.fate("disk", title="Disk full")
        await team.fate("load")
        assert (await post(summons, TOKEN, "{}", {"Authorization": "Bearer wrong"}))[0] == 401
        await until(lambda: len(events) == 4)
    kinds = [event["kind"].removeprefix("delivery.") for event in events]
    assert kinds == ["started", "repeat", "listed", "rejected"]
    assert "Disk full" not in str(events)

    status, output = await command(summons, "deliveries", "--response", "pager")
    started, repeat, listed, rejected, totals = output.splitlines()
    assert status == 0
    assert 'pager firing "Disk full" [disk]: started run ' in started
    assert repeat.endswith("repeat")
    assert "listed (max_open is reached)" in listed
    assert "rejected (401 " in rejected
    assert all(f"1 {kind}" in totals for kind in kinds)
    status, output = await command(summons, "deliveries", "--response", "pagr")
    assert (status, '"pager"' in output) == (1, True)


async def test_apply_says_which_responses_cannot_work(team, summons, shop):
    public = await team.driver.chat(public=True)
    await team.start()
    file = summons.folder / "next.toml"
    for options, complaint in (
        ({"channel": public.chat}, "responses.pager.channel: the channel is public"),
        ({"channel": "C0MISSING"}, "/invite the bot"),
        ({"target": "shop", "owner": "slack:user/U0OWNER"}, "responses.pager.owner"),
    ):
        file.write_text(team.config(shop, **options))
        status, output = await command(summons, "apply", file)
        assert (status, complaint in output) == (1, True), output
    file.write_text(team.config(shop, target="shop"))
    assert (await command(summons, "apply", file))[0] == 0


async def test_up_says_so_once_the_room_is_connected(team, tmp_path):
    await team.driver.make_public(team.alerts)
    (tmp_path / "summons.toml").write_text(team.config())
    async with Daemon(tmp_path, "up") as daemon:
        await until(lambda: "responses.pager.channel: the channel is public" in daemon.output)
