"""What an operator sees of the installed command."""

import json
import re
import socket

import aiohttp
import pytest

from summons_cli.private import private_postgres
from tests.command import Daemon, run
from tests.instance import KEY, until
from tests.standins.model import call
from tests.standins.telegram.texts import ApiError
from tests.visitor import Visitor


def link_in(output):
    return re.search(r"http://\S+/chat/\S+/", output)[0]


async def test_a_key_in_the_environment_is_all_it_takes(tmp_path, model):
    variables = {"ANTHROPIC_API_KEY": "a-key-of-some-length", "ANTHROPIC_BASE_URL": model.origin}
    async with Daemon(tmp_path, "up", **variables) as daemon:
        async with Visitor(link_in(daemon.output)) as visitor:
            await visitor.say("hello")
            assert "Noted." in str(await visitor.entry("answer"))
        async with aiohttp.request("GET", f"{daemon.url}/healthz") as response:
            assert response.status == 200

        model.script("One.", call("reply", text="Looking.\x1b[2J"), "Two.")
        assert await run(tmp_path, "chat", stdin="first\n\nsecond\n") == (
            0,
            "main: One.\nmain: Looking.[2J\nmain: Two.\n",
        )
        assert await run(tmp_path, "chat", "once") == (0, "main: Noted.\n")
        status, refusal = await run(tmp_path, "up", "--listen", "127.0.0.1:0")
        assert (status, refusal.count("\n")) == (1, 1)
        assert await daemon.stop() == 0
    assert model.requests[0].headers["Authorization"] == "Bearer a-key-of-some-length"
    assert "Traceback" not in daemon.output
    assert "Unclosed" not in daemon.output


async def test_with_no_model_the_terminal_and_the_chat_say_what_to_set(tmp_path):
    async with Daemon(tmp_path, "up") as daemon, Visitor(link_in(daemon.output)) as visitor:
        await visitor.say("hello")
        assert "ANTHROPIC_API_KEY" in str(await visitor.entry("notice"))
        assert "ANTHROPIC_API_KEY" in daemon.output


async def test_apply_why_and_parked(tmp_path, telegram, model):
    group, other = telegram.group(), telegram.group()
    config = tmp_path / "summons.toml"
    config.write_text(model.toml)
    async with Daemon(tmp_path, "up") as daemon:
        config.write_text(telegram.toml(group) + model.toml)
        assert await run(tmp_path, "apply", config) == (0, f"{config} is applied.\n")
        telegram.fail("sendMessage", ApiError(403, "Forbidden: bot was kicked"))
        other.say("{bot} hello")
        group.say("{bot} hello")
        await telegram.posted("Noted.")
        _, why = await run(tmp_path, "why")
        assert re.search(rf"{other.jid} .* refused not-served", why)
        assert re.search(rf"{group.jid} .* started", why)
        assert re.search(r"parked 1 summons.out.telegram.team: .*kicked", why)
        assert await run(tmp_path, "parked", "--replay-all") == (0, "Replayed 1.\n")
        await telegram.posted("On it")
        assert await run(tmp_path, "parked") == (0, "Nothing is parked.\n")

        telegram.cut()

        async def deaf():
            return not await daemon.is_ready()

        await until(deaf)
    logs = [json.loads(line) for line in daemon.output.splitlines() if line.startswith("{")]
    assert {"message.refused", "message.parked", "not ready"} <= {log["event"] for log in logs}
    assert telegram.token not in daemon.output


@pytest.mark.parametrize(
    ("arguments", "config", "named"),
    [
        (["check", "summons.toml"], "[agents.main]\npersonna = 'x'", '"persona"'),
        (["up"], "[chat_links.a]\nagent = 'mian'", '"main"'),
        (["up"], "[chat_links.a]\ntoken = 'env:LOBBY_TOKEN'", "LOBBY_TOKEN"),
        (["up", "--config", "absent.toml"], "", "absent.toml"),
        (["up", "--listen", "8080"], "", "HOST:PORT"),
        (["up", "--data", "summons.toml"], "", "summons.toml"),
        (["serve", "ruoter"], "", "router"),
        (["serve", "router"], "", "SUMMONS_DATABASE_URL"),
        (["chat"], "", "summons up"),
    ],
)
async def test_a_mistake_gets_one_line(tmp_path, arguments, config, named):
    (tmp_path / "summons.toml").write_text(config)
    status, output = await run(tmp_path, *arguments)
    assert (status, output.count("\n")) == (1, 1), output
    assert named in output


async def test_a_port_in_use_gets_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, output = await run(
            tmp_path, "up", "--listen", f"127.0.0.1:{taken.getsockname()[1]}"
        )
    assert (status, output.count("\n")) == (1, 1)
    assert "--listen" in output


async def test_a_service_waits_for_a_postgres_that_is_not_up_yet(tmp_path, nats_url):
    folder, sockets = tmp_path / "servers", tmp_path / "sockets"
    url = f"postgresql://summons@/postgres?host=/proc/self/cwd/{sockets.name}"
    servers = {"SUMMONS_DATABASE_URL": url, "SUMMONS_NATS_URL": nats_url, "SUMMONS_KEY": KEY}
    sockets.symlink_to(folder / "postgres")
    daemon = await Daemon(tmp_path, "serve", "router", **servers).start(ready=False)
    try:
        await until(lambda: "Cannot use Postgres" in daemon.output)
        async with private_postgres(folder):
            await until(daemon.is_ready)
    finally:
        await daemon.stop()
