"""Talks to a hooks service that runs with no router, so its messages stay on the bus."""

import aiohttp
import msgspec

from summons_core.messages import Inbound
from summons_core.responses import Delivery, Rejected
from summons_hooks.senders import SENDERS
from tests.hooks.reading import encoded
from tests.hooks.signing import SECRET, proof

EVERY_SOURCE = "".join(
    f'[responses.{name}]\nsource = "{name}"\nsecret = "{SECRET}"\ntoken = "url-of-{name}"\n'
    for name in SENDERS
)


async def post(summons, token, data, headers=None, method="POST"):
    url = f"{summons.url}/hook/{token}"
    async with aiohttp.request(method, url, data=data, headers=headers) as response:
        return response.status, await response.json()


async def send(summons, sent):
    body = encoded(sent.body)
    signed = proof(sent.source, body, summons.clock.now())
    headers = {"Content-Type": "application/json", **(sent.headers or {}), **signed}
    return await post(summons, f"url-of-{sent.source}", body, headers)


async def on_bus(summons, kind=Delivery):
    jetstream = summons.runtime.bus.jetstream
    last = (await jetstream.stream_info("SUMMONS_IN")).state.last_seq
    stored = [await jetstream.get_msg("SUMMONS_IN", number + 1) for number in range(last)]
    messages = (msgspec.json.decode(m.data, type=Delivery | Rejected | Inbound) for m in stored)
    return [message for message in messages if isinstance(message, kind)]
