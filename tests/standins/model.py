"""A scripted model that speaks Chat Completions, OpenAI Responses and Anthropic Messages.

    model.script(call("shell", command="ls"), "Two files.")

A step is a text, a `call`, a list of those, a `Fail`, `Raw`, `Cut` or `Held`, or a function of the
request that gives one. With the script used up, `model.default` answers.
"""

import asyncio
import inspect
import json
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import count

from aiohttp import web

from tests.standins import model_wire
from tests.standins.server import PATIENCE, Record, Server


@dataclass
class Call:
    name: str
    arguments: str
    id: str = ""


def call(tool, /, **arguments):
    return Call(tool, json.dumps(arguments))


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """A 200 with exactly this body."""

    body: str
    content_type: str = "application/json"


@dataclass
class Cut:
    """A stream that ends without an error, straight after this text."""

    text: str


class Held:
    """Answers with `step` once released. With `after`, that much text is streamed first."""

    def __init__(self, step, *, after=""):
        self.step = step
        self.after = after
        self.release = (released := asyncio.Event()).set
        self.released = released.wait
        self.asked = asyncio.Event()

    async def reached(self):
        await asyncio.wait_for(self.asked.wait(), PATIENCE)


@dataclass
class Request:
    protocol: str
    body: dict = field(repr=False)
    headers: dict = field(repr=False)

    @cached_property
    def text(self):
        """Every string that the model was given, apart from the tools' definitions."""
        given = [self.body.get(key) for key in ("system", "instructions", "messages", "input")]
        return "\n".join(_strings(given))

    @property
    def last(self):
        """The strings of the last message: a request, or a tool's result."""
        return "\n".join(_strings((self.body.get("messages") or self.body["input"])[-1]))

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", ())]

    @property
    def images(self):
        return self.text.count("data:image/") + json.dumps(self.body).count('"type": "base64"')

    def __repr__(self):
        return f"Request({self.last[-200:]!r})"


class Model(Server):
    def __init__(self):
        super().__init__()
        self.requests = Record()
        self.default = "Noted."
        self.input_tokens = None  # counted from the request's size unless set
        self._script = deque()
        self._ids = count(1)
        for path, wire in model_wire.BY_PATH.items():
            self.app.router.add_post(path, partial(self._answer, wire))

    @property
    def url(self):
        return f"{self.origin}/v1"

    @property
    def toml(self):
        return (
            '[models.default]\nprovider = "openai-compatible"\nname = "scripted"\n'
            f'base_url = "{self.url}"\napi_key = "scripted-model-key"\n'
        )

    def script(self, *steps):
        self._script.extend(steps)

    async def _answer(self, wire, http):
        raw = await http.read()
        request = Request(wire.name, json.loads(raw), http.headers)
        self.requests.append(request)
        if fault := wire.fault(request.body):
            return _failure(Fail(400, fault))
        step = self._script.popleft() if self._script else self.default
        if callable(step):
            step = step(request)
            step = await step if inspect.isawaitable(step) else step
        held = step if isinstance(step, Held) else None
        streamed = request.body.get("stream")
        if held:
            step = held.step
            if not (streamed and held.after):
                held.asked.set()
                await held.released()
        if isinstance(step, Fail):
            return _failure(step)
        if isinstance(step, Raw):
            return web.Response(text=step.body, content_type=step.content_type)
        if cut := isinstance(step, Cut):
            step = step.text

        parts = step if isinstance(step, list) else [step]
        pieces = [held.after] if held and held.after else []
        pieces += [part for part in parts if isinstance(part, str) and part]
        calls = [
            Call(part.name, part.arguments, part.id or f"call_{next(self._ids)}")
            for part in parts
            if isinstance(part, Call)
        ]
        usage = (self.input_tokens or len(raw) // 4, len(str(parts)) // 4)
        answer = wire(request.body["model"], pieces, calls, usage)
        if not streamed:
            return web.json_response(answer.whole())
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        for piece, event in answer.events():
            await response.write(event.encode())
            if cut and piece:
                break
            if held and held.after and piece is held.after:
                held.asked.set()
                await held.released()
        return response


def _failure(fail):
    error = {"type": "api_error", "message": fail.message, "code": fail.code}
    body = {"type": "error", "error": error}
    return web.json_response(body, status=fail.status, headers=fail.headers)


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([v for k, v in value.items() if k not in ("role", "type")])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
