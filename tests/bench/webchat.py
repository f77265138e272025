"""From a visitor's POST to the answer on their event stream."""

from functools import partial
from time import perf_counter

from tests.bench.rig import median, running, sampled
from tests.visitor import Visitor

_LONG_ANSWER = ["A **point** about `prices`, with [a link](https://example.com/).\n\n"] * 500


async def measure():
    links = "".join(f'[chat_links.{name}]\ntoken = "{name}-token"\n' for name in ("short", "long"))
    async with running(links) as (daemon, model):
        for name, answer, samples in (("short", "Noted.", 50), ("long", _LONG_ANSWER, 5)):
            model.default, model.input_tokens = answer, 1000
            visitor = Visitor(f"{daemon.url}/chat/{name}-token/")
            async with visitor, visitor.events() as events:
                times = await sampled(partial(_ask, visitor, events), samples)
            case = "a short answer" if name == "short" else "32 kB streamed in 500 pieces"
            yield f"Web chat, {case}", "message to answer, median", median(times)


async def _ask(visitor, events):
    known, began = len(events), perf_counter()
    await visitor.say("why are EU prices in USD?")
    await events.first(lambda event: event.data.get("kind") == "answer", after=known)
    return perf_counter() - began
