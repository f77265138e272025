"""Signed webhooks into Slack: one at a time, then a storm with a mention in another chat."""

import asyncio
import hmac
import json
from contextlib import asynccontextmanager
from functools import partial
from itertools import count
from time import perf_counter

from tests.bench.platforms import room
from tests.bench.rig import UNLIMITED, database_of, median, percentile, running, sampled
from tests.conformance.slack import SlackDriver

_SECRET = "a-secret-for-the-benchmark"
_STORM = 10_000
_CONNECTIONS = 20

_numbers = count()


async def measure():
    async with SlackDriver() as slack:
        alerts, other = await slack.chat(), await slack.chat()
        toml = room(slack, other) + _response("calm", alerts, f"max_open = 100\n{UNLIMITED}")
        async with running(toml + _response("storm", alerts)) as (daemon, _):
            async with _sender(daemon, "calm") as send:
                times = await sampled(partial(_to_opening_line, slack, send))
            yield "One alert", "request to opening line, median", median(times)
            async with database_of(daemon) as database:
                async for measure, result in _storm(daemon, database, slack, other):
                    yield f"A storm of {_STORM:,} alerts", measure, result


def _response(name, chat, more=""):
    return (
        f'[responses.{name}]\nsource = "grafana"\nsecret = "{_SECRET}"\ntoken = "{name}-token"\n'
        f'room = "team"\nchannel = "{chat.chat}"\npost_alert = true\n{more}'
    )


@asynccontextmanager
async def _sender(daemon, response):
    """Bare HTTP on one connection, since the sender shares the machine with what it measures."""
    reader, writer = await asyncio.open_connection(*daemon.url.removeprefix("http://").split(":"))

    async def send():
        labels = {"alertname": "HighLatency", "instance": f"web-{next(_numbers)}"}
        notes = {"summary": "p99 is over two seconds"}
        member = {"status": "firing", "labels": labels, "annotations": notes}
        alert = {"status": "firing", "groupKey": str(labels), "alerts": [member]}
        body = json.dumps(alert | {"commonLabels": labels, "commonAnnotations": notes}).encode()
        signature = hmac.new(_SECRET.encode(), body, "sha256").hexdigest()
        head = (
            f"POST /hook/{response}-token HTTP/1.1\r\nHost: bench\r\n"
            f"Content-Length: {len(body)}\r\n"
            f"Content-Type: application/json\r\nX-Grafana-Alerting-Signature: {signature}\r\n\r\n"
        )
        began = perf_counter()
        writer.write(head.encode() + body)
        reply = await reader.readuntil(b"\r\n\r\n")
        said = await reader.readexactly(int(reply.split(b"content-length: ")[1].split()[0]))
        assert reply.startswith(b"HTTP/1.1 202"), said
        return perf_counter() - began

    try:
        yield send
    finally:
        writer.close()


async def _to_opening_line(slack, send):
    posts, began = len(slack.posts), perf_counter()
    await send()
    await slack.posts.first(after=posts)
    took = perf_counter() - began
    await slack.posts.first(lambda post: "Noted." in post.text, after=posts)
    return took


async def _storm(daemon, database, slack, other):
    waits, answers = [], []

    async def flood():
        async with _sender(daemon, "storm") as send:
            waits.extend([await send() for _ in range(_STORM // _CONNECTIONS)])

    async def mention():
        while True:
            await asyncio.sleep(0.2)
            posts, began = len(slack.posts), perf_counter()
            await slack.say(other, "{bot} are you there?")
            await slack.posts.first(
                lambda post: post.place.chat == other.chat and "Noted." in post.text, after=posts
            )
            answers.append(perf_counter() - began)
            if logged == _STORM:
                return

    logged, began = 0, perf_counter()
    mentions = asyncio.create_task(mention())
    await asyncio.gather(*(flood() for _ in range(_CONNECTIONS)))
    accepted_after = perf_counter() - began
    async with asyncio.timeout(300):
        while logged < _STORM:
            await asyncio.sleep(0.25)
            logged = await database.fetchval(
                "SELECT count(*) FROM deliveries WHERE response = 'storm'"
            )
    logged_after = perf_counter() - began
    await mentions
    yield "verified, durable requests a second", f"{_STORM / accepted_after:,.0f}"
    yield "request to 202, p99", percentile(waits, 99)
    yield f"until the delivery log has all {logged:,}", f"{logged_after:.1f} s"
    yield "mention to answer in another chat, median", median(answers)
    yield f"the slowest of those {len(answers)}", percentile(answers, 100)
