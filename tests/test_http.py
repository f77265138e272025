"""Limits on a request's head, which hold for every URL."""

import asyncio

import aiohttp

from summons_core import limits


async def exchange(summons, data):
    reader, writer = await asyncio.open_connection(*summons.url.removeprefix("http://").split(":"))
    writer.write(data)
    try:
        return await reader.read(4096)
    finally:
        writer.close()


async def test_a_head_over_the_limit_is_refused_and_a_large_body_is_not(start):
    summons = await start("", services=[])
    head = b"GET /healthz HTTP/1.1\r\nHost: test\r\nX-Long: "
    assert b"over 65536 bytes" in await exchange(summons, head.ljust(limits.HTTP_HEAD_BYTES, b"x"))
    assert b" 200 " in await exchange(summons, head + b"x" * 60_000 + b"\r\n\r\n")
    async with aiohttp.ClientSession() as http:
        for _ in range(3):
            async with http.get(f"{summons.url}/healthz", data=b"x" * 100_000) as response:
                assert response.status == 200


async def test_a_head_that_never_ends_is_dropped(start, monkeypatch):
    summons = await start("", services=[])
    monkeypatch.setattr(limits, "HTTP_HEAD_SECONDS", 0.01)
    assert await exchange(summons, b"GET /healthz HTTP/1.1\r\nHo") == b""
