"""The parts of the adapter library that the conformance suite cannot provoke on every platform."""

import asyncio
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web

from summons_adapter.download import download
from summons_adapter.inlet import Inlet
from summons_adapter.lookups import Lookups
from summons_adapter.pacing import Pace, Pacer
from summons_core import limits
from summons_core.asks import AskMember
from summons_core.chat import Address
from summons_core.errors import GiveUp, RateLimited, TryAgain
from tests.standins.server import Server


async def fetch(handler):
    server = Server()
    server.app.router.add_get("/secret", handler)
    async with server, aiohttp.ClientSession() as session:
        return await download(session, f"{server.origin}/secret", {"Authorization": "Bearer key"})


async def test_an_endless_download_is_cut_off():
    async def endless(request):
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(bytes(limits.MIB))

    with pytest.raises(GiveUp, match="over the limit of 5 MiB"):
        await fetch(endless)


@pytest.mark.parametrize(
    ("status", "error"), [(404, GiveUp), (429, RateLimited), (503, TryAgain), (302, TryAgain)]
)
async def test_a_failed_download_says_what_to_do_without_its_url(status, error):
    async def refuse(request):
        return web.Response(status=status, headers={"Location": "/secret"})

    with pytest.raises(error) as raised:
        await fetch(refuse)
    assert "secret" not in str(raised.value)


async def test_credentials_do_not_follow_a_redirect_to_another_origin():
    async def echo(request):
        return web.Response(text=request.headers.get("Authorization", "nothing"))

    async def redirect(request):
        raise web.HTTPFound(elsewhere.origin)

    elsewhere = Server()
    elsewhere.app.router.add_get("/", echo)
    async with elsewhere:
        assert await fetch(redirect) == b"nothing"
    assert await fetch(echo) == b"Bearer key"


async def test_an_older_answer_stands_in_only_under_a_rate_limit_and_for_a_minute(clock):
    outcomes = [True, RateLimited("busy"), TryAgain("down"), RateLimited("busy")]

    async def is_member(user, group):
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    inlet = Inlet(SimpleNamespace(clock=clock), None, "slack", "team")
    lookups = Lookups(inlet, SimpleNamespace(is_member=is_member))
    ask = AskMember(address=Address("slack", "team", "chat"), user="1", group="2")

    assert await asyncio.gather(lookups.answer(ask), lookups.answer(ask)) == [True, True]
    assert await lookups.answer(ask)
    with pytest.raises(TryAgain, match="down"):
        await lookups.answer(ask)
    clock.skip(seconds=61)
    with pytest.raises(RateLimited):
        await lookups.answer(ask)


async def test_a_chat_past_its_pace_waits_alone(clock):
    pacer = Pacer(clock, [Pace(2, 600)], [])

    def send(chat):
        return asyncio.create_task(pacer.call(chat, lambda: asyncio.sleep(0)))

    first, second, third, other = map(send, ["busy", "busy", "busy", "quiet"])
    await asyncio.gather(first, second, other)
    assert not third.done()
    clock.skip(seconds=600)
    await third
