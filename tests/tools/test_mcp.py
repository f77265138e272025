"""The tools over MCP, with the official client."""

import asyncio
import re
import subprocess
import sys
from contextlib import asynccontextmanager

import aiohttp
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from summons_cli import mcp_token
from summons_core import limits
from summons_core.errors import FixSetup
from tests import command
from tests.instance import KEY, until
from tests.steering.crew import ADMIN
from tests.tools.crew import hold, id_of, may


@asynccontextmanager
async def connect(summons, token, mode="auto"):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{summons.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def use(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return result.is_error, result.content[0].text


async def status(summons, token, body=b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}'):
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    async with aiohttp.request("POST", f"{summons.url}/mcp", data=body, headers=headers) as reply:
        return reply.status


def printed(label, output):
    return re.search(rf"{label}: +(.*)", output)[1]


@pytest.fixture
def mint(summons, capsys):
    async def mint(jid, agent=None, hours=48):
        await mcp_token.for_chat(summons.runtime, jid, agent, hours)
        return printed("Token", capsys.readouterr().out)

    return mint


async def run_token(crew, capsys):
    await crew.say("{bot} hello")
    ((run,),) = await crew.summons.sql("SELECT id FROM runs")
    await mcp_token.for_run(crew.summons.runtime, run)
    return printed("Token", capsys.readouterr().out)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_runs_token_works_on_any_replica_while_the_run_is_open(crew, summons, capsys, mode):
    await crew.start(may("refresh_groups", "team/**"))
    token = await run_token(crew, capsys)
    replica = await summons.replica().start(services=["run"])
    try:
        async with connect(replica, token, mode) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert list(tools) == ["reply", "finish", "refresh_groups"]
            assert tools["reply"].input_schema["required"] == ["text"]
            assert await use(client, "refresh_groups") == (False, "team/ada")
            assert await use(client, "reply", text="From outside.") == (False, "Posted.")
            for tool, why in [
                ("reply", "arguments are wrong"),
                ("shell", "not served over MCP"),
                ("delegate_group", "no grant"),
                ("nothing", "no tool named"),
            ]:
                failed, text = await use(client, tool)
                assert failed
                assert why in text
            await use(client, "finish", summary="All done.")
        await crew.telegram.posted("From outside.")
        assert "7 tool calls" in (await crew.telegram.posted("All done.")).text
        assert await status(replica, token) == 401
    finally:
        await replica.stop()


async def test_the_command_gives_a_token_for_a_chat_and_revokes_it(crew, summons, tmp_path):
    await crew.start(may("delegate_group", agent="team/ada"))
    await crew.say("chatter")
    instance = {
        "SUMMONS_DATABASE_URL": summons.database_url,
        "SUMMONS_NATS_URL": summons.nats_url,
        "SUMMONS_KEY": KEY,
    }
    arguments = ("mcp-token", "--chat", crew.group.jid, "--agent", "team/ada")
    code, output = await command.run(tmp_path, *arguments, **instance)
    assert code == 0, output
    assert printed("URL", output).endswith("/mcp")
    async with connect(summons, token := printed("Token", output)) as client:
        await use(client, "delegate_group", group="vault", prompt="look")
    assert (await crew.telegram.posted("Noted.")).text.startswith("vault:")
    assert await crew.send("{bot} hello") == "started"  # the token does not own the conversation

    code, output = await command.run(tmp_path, *printed("Revoke", output).split()[1:], **instance)
    assert code == 0, output
    assert await status(summons, token) == 401


async def test_bad_tokens_and_requests_are_refused(crew, summons, mint, clock):
    await crew.start()
    with pytest.raises(FixSetup, match="write to the bot there first"):
        await mint(crew.group.jid)
    with pytest.raises(FixSetup, match="no agent"):
        await mint("web:nobody")
    token, other = await mint("web:main", hours=1), await mint("web:main")
    assert await status(summons, token) == 200
    assert await status(summons, token, b"{") == 400
    assert await status(summons, token, b" " * (limits.MCP_REQUEST_BYTES + 1)) == 413
    for wrong in ("", "é", token[:-1], token[:33] + other[33:]):
        assert await status(summons, wrong) == 401
    clock.skip(hours=1)
    assert await status(summons, token) == 401
    assert await status(summons, other) == 200


async def test_a_held_call_answers_the_client_that_waits(crew, summons, mint):
    await crew.start(hold("reply"))
    await crew.say("chatter")
    async with connect(summons, await mint(crew.group.jid)) as client:
        calling = asyncio.create_task(use(client, "reply", text="Shipped."))
        card = await crew.telegram.posted("/approve")
        await crew.say(f"/reject {id_of(card.text)} too soon", by=ADMIN)
        failed, text = await calling
    assert failed
    assert "too soon" in text


async def test_a_waiting_client_is_told_that_its_call_was_withdrawn(crew, summons, mint):
    await crew.start(hold("reply"))
    await crew.say("chatter")
    async with connect(summons, await mint(crew.group.jid)) as client:
        calling = asyncio.create_task(use(client, "reply", text="Shipped."))
        await crew.telegram.posted("/approve")
        await crew.say("/stop")
        await summons.hurry(calling.done, seconds=2)
    assert calling.result() == (True, "Not run: the run ended, so the call was withdrawn.")


async def test_a_held_call_runs_once_though_its_client_has_left(crew, summons, clock, capsys):
    await crew.start(hold("reply"))
    token = await run_token(crew, capsys)
    async with connect(summons, token) as client:
        for _ in range(2):
            calling = asyncio.create_task(use(client, "reply", text="Shipped."))
            await summons.hurry(calling.done, seconds=2)
            failed, text = calling.result()
            assert failed
    assert len(crew.said("Waiting for approval")) == 1

    clock.skip(hours=1)  # far past the quiet time
    await until(lambda: summons.sql("SELECT FROM runs, held_calls WHERE deadline = expires_at"))
    await summons.restart()
    await crew.say(f"/always {id_of(text)}", by=ADMIN)
    await until(lambda: summons.sql("SELECT FROM held_calls WHERE settled"))
    async with connect(summons, token) as client:
        assert await use(client, "reply", text="Shipped.") == (False, "Posted.")
    await summons.settle()
    assert len([post for post in crew.said("Shipped.") if "Approved" not in post.text]) == 1
    clock.skip(minutes=5)
    await crew.telegram.posted("Closed after 5 minutes")


def test_the_run_service_starts_without_the_sdk():
    code = "import sys, summons_run.service; print('mcp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
