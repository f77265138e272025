"""`/hook/<token>` over HTTP."""

import asyncio
import gzip
import io
import json
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import pytest

from summons_cli import hooks
from summons_core import limits
from summons_core.chat import Address
from summons_core.messages import Inbound
from summons_core.responses import Rejected
from tests.hooks import payloads as p
from tests.hooks.serving import EVERY_SOURCE, on_bus, post, send
from tests.hooks.signing import SECRET
from tests.instance import until

CASES = Path(__file__).parents[3] / "shared/reference/alerts/cases"
BEARER = {"Authorization": f"Bearer {SECRET}"}
CONFIG = f"""{EVERY_SOURCE}
[hooks.ci]
token = "url-of-ci"
[responses.report]
schedule = "0 9 1 1 *"
"""


@pytest.fixture
async def served(start):
    return await start(CONFIG, services=["hooks"])


@asynccontextmanager
async def upload(summons, source, length, first=b""):
    """A request whose body has yet to come. Gives a function that waits for the status."""
    reader, writer = await asyncio.open_connection(*summons.url[len("http://") :].split(":"))
    head = f"POST /hook/url-of-{source} HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n\r\n"
    writer.write(head.encode() + first)

    async def status():
        return int((await reader.readline()).split()[1])

    try:
        yield status
    finally:
        writer.transport.abort()


async def test_each_sender_is_told_how_it_was_read_once_that_is_stored(served):
    for count, sent in enumerate(p.FIRINGS, 1):
        status, answer = await send(served, sent)
        stored = await on_bus(served)
        reading = stored[-1].reading
        assert (status, len(stored), stored[-1].response) == (202, count, sent.source)
        assert answer == {"status": "firing", "title": reading.title, "key": reading.key}


@pytest.mark.skipif(not CASES.is_dir(), reason="needs the sample deliveries")
async def test_sample_deliveries(served):
    files = sorted(CASES.glob("*.json"))
    assert files
    for file in files:
        keys = {}
        for case in json.loads(file.read_text()):
            expect = case["expect"]
            status, answer = await send(served, p.Sent(file.stem, case["body"], case["headers"]))
            assert (status, answer["status"]) == (202, expect["status"]), (file, case["name"])
            assert expect["title_contains"] in answer["title"]
            if expect["same_alert_as"]:
                assert answer["key"] == keys[expect["same_alert_as"]]
            elif expect["status"] != "ignore":
                assert answer["key"] not in keys.values()
            keys[case["name"]] = answer["key"]


async def test_bad_requests_are_refused_and_the_next_good_one_is_taken(served):
    async def endless():
        for _ in range(limits.HOOK_BODY_BYTES // limits.MIB + 1):
            yield b" " * limits.MIB

    zipped = BEARER | {"Content-Encoding": "gzip"}
    for token, body, headers, expected in [
        ("url-of-nothing", b"{}", BEARER, 404),
        ("url-of-custom", b"{}", {}, 401),
        ("url-of-custom", b"", BEARER, 400),
        ("url-of-custom", b'{"title": ', BEARER, 400),
        ("url-of-custom", b'"\xff"', BEARER, 400),
        ("url-of-custom", b"[" * 101 + b"]" * 101, BEARER, 400),
        ("url-of-custom", b"[" * 200_000, BEARER, 400),
        ("url-of-custom", gzip.compress(b"{}"), zipped, 400),
        ("url-of-custom", io.BytesIO(b"[" + b"[]," * 500_000 + b"1]"), BEARER, 413),
        ("url-of-custom", endless(), BEARER, 413),
        ("url-of-alertmanager", b"[]", BEARER, 400),
        ("url-of-alertmanager", b'{"status": "firing"}', BEARER, 400),
    ]:
        status, answer = await post(served, token, body, headers)
        assert status == expected, answer
    assert (await post(served, "url-of-custom", None, method="GET"))[0] == 405
    schedule = served.runtime.settings.config.responses["report"]
    assert (await post(served, schedule.token.reveal(), b"{}", BEARER))[0] == 404
    assert await on_bus(served) == []
    large = p.alertmanager("firing", *(p.member(host=str(number)) for number in range(2000)))
    assert (await send(served, large))[0] == 202


async def test_a_path_that_only_starts_like_a_hooks_is_unknown(served):
    for method, path in (("GET", "/hooks"), ("POST", "/hookurl-of-ci")):
        async with aiohttp.request(method, served.url + path, data="hello") as response:
            assert response.status == 404


async def test_a_length_over_the_limit_is_refused_before_any_body(served):
    async with upload(served, "github", 26 * limits.MIB) as status:
        assert await status() == 413


async def test_a_stalled_body_is_given_up(served, monkeypatch):
    monkeypatch.setattr(limits, "HOOK_BODY_SECONDS", 0.05)
    async with upload(served, "custom", 100, b"{") as status:
        assert await status() == 503


async def test_uploads_share_a_memory_cap_and_one_url_cannot_take_it_all(served, monkeypatch):
    monkeypatch.setattr(limits, "HOOK_MEMORY_BYTES", 2 * limits.MIB)

    async def answers(expected):
        return (await send(served, p.custom(padding="x" * 200_000)))[0] == expected

    async with upload(served, "custom", limits.MIB, b" " * 900_000):
        await send(served, p.opsgenie())
        await until(lambda: answers(503))
        assert (await send(served, p.opsgenie(description="x" * 200_000)))[0] == 202
    await until(lambda: answers(202))


async def test_a_flood_of_rejections_is_logged_as_a_few_counts(served):
    for _ in range(50):
        await post(served, "url-of-custom", b"private words", {"Authorization": "Bearer guess"})

    async def all_reported():
        reports = await on_bus(served, Rejected)
        return reports if sum(report.count for report in reports) == 50 else None

    reports = await served.hurry(all_reported)
    assert len(reports) < 5
    assert {(report.response, report.http_status) for report in reports} == {("custom", 401)}
    assert "private" not in repr(reports) and "guess" not in repr(reports)


async def test_the_replay_window_follows_the_clock(served, clock):
    clock.skip(hours=1)
    assert (await send(served, p.stripe()))[0] == 202


async def test_without_the_bus_the_answer_is_503(served):
    await served.runtime.bus.jetstream.delete_stream("SUMMONS_IN")
    assert (await send(served, p.custom()))[0] == 503
    assert (await post(served, "url-of-ci", b"hello"))[0] == 503
    await served.runtime.bus.ensure_streams()
    assert (await send(served, p.custom()))[0] == 202
    await served.runtime.bus.client.close()
    assert (await send(served, p.custom()))[0] == 503


async def test_without_postgres_requests_are_still_taken(served):
    served.runtime.store.pool.terminate()
    await until(served.problems)
    assert (await send(served, p.custom()))[0] == 202
    assert len(await on_bus(served)) == 1


async def test_a_plain_hook_speaks_as_a_bot(served):
    headers = {"Idempotency-Key": "build-7"}
    for _ in range(2):
        assert (await post(served, "url-of-ci/", f"/stop {SECRET} é", headers))[0] == 202
    await post(served, "url-of-ci", b"\xff")
    first, retry, other = await on_bus(served, Inbound)
    assert (first.address, first.channel) == (Address("hook", "", "hook:main/ci"), "ci")
    assert (first.sender.id, first.sender.bot, first.verb) == ("hook:ci", True, "mention")
    assert first.text == "/stop [secret] é"
    assert first.id == retry.id != other.id


async def test_a_plain_hook_has_limits(served, clock):
    assert (await post(served, "url-of-ci", b" "))[0] == 400
    assert (await post(served, "url-of-ci", "x" * (limits.MESSAGE_CHARACTERS + 1)))[0] == 413
    clock.skip(minutes=1)
    most = limits.HOOK_MESSAGES_PER_MINUTE
    statuses = [(await post(served, "url-of-ci", b"hello"))[0] for _ in range(most + 1)]
    assert statuses == [202] * most + [429]
    clock.skip(minutes=1)
    assert (await post(served, "url-of-ci", b"hello"))[0] == 202


async def test_a_url_applied_elsewhere_works_without_waiting_for_the_next_look(start, monkeypatch):
    monkeypatch.setattr("summons_service.runtime._WATCH_SECONDS", 3600)
    served = await start(CONFIG, services=["hooks"])
    other = await served.replica().start(CONFIG.replace("url-of-ci", "url-of-new"), services=[])
    await other.stop()

    async def accepted():
        return (await post(served, "url-of-new", b"hello"))[0] == 202

    await until(accepted)


async def test_the_printed_url_of_a_generated_token_works_and_the_old_one_does_not(served, capsys):
    await served.apply(CONFIG.replace('token = "url-of-custom"', ""))
    await hooks.show(served.runtime)
    printed = capsys.readouterr().out
    token = printed.partition(f"responses.custom: {served.url}/hook/")[2].split()[0]
    assert (await post(served, token, b"{}", BEARER))[0] == 202
    assert (await post(served, "url-of-custom", b"{}", BEARER))[0] == 404
    assert f"- url: {served.url}/hook/url-of-alertmanager" in printed
    assert f"hooks.ci: {served.url}/hook/url-of-ci" in printed
    assert "-01-01 09:00 UTC" in printed
    assert SECRET not in printed
