"""Calls to the model: retried, then handed to the fallback, then given up with the reason."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import structlog
from pydantic_ai import direct, exceptions
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPart,
    ToolCallPart,
)
from pydantic_ai.models import Model as Client
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from summons_core import limits
from summons_core.clock import Clock
from summons_core.errors import GiveUp, TryAgain
from summons_core.resources import NO_MODEL, Config, Model
from summons_core.text import duration, mended, plain, shorten
from summons_run.providers import connect, import_sdk

_RETRY_SECONDS = (0.5, 2, 6)
_LONGEST_WAIT_SECONDS = 60
_PASSING_STATUSES = (408, 409, 429)
# The words of llama.cpp and other local servers, which pydantic-ai does not know.
_OVERFLOW = re.compile("context (size|length|window)")

# Told each piece of text as it is written, and None when what was written is void.
Watcher = Callable[[str | None], Awaitable[None]]

log = structlog.get_logger()


class TooLong(GiveUp):
    """The history does not fit the model's context window."""


@dataclass(frozen=True, slots=True)
class Reply:
    response: ModelResponse
    cost: float  # 0 where the price is not known


class Models:
    def __init__(self, clock: Clock, stack: AsyncExitStack) -> None:
        self._clock = clock
        self._stack = stack
        self._clients: dict[Model, Client] = {}
        self._unpriced: set[Model] = set()

    @classmethod
    @asynccontextmanager
    async def open(cls, clock: Clock, config: Config) -> AsyncIterator["Models"]:
        for model in config.models.values():
            await asyncio.to_thread(import_sdk, model)
        async with AsyncExitStack() as stack:
            yield cls(clock, stack)

    async def ask(
        self,
        config: Config,
        name: str,
        messages: Sequence[ModelMessage],
        instructions: str,
        *,
        tools: Sequence[ToolDefinition] = (),
        watcher: Watcher | None = None,
    ) -> Reply:
        """Raises GiveUp, with a sentence in Markdown for the chat."""
        parameters = ModelRequestParameters(
            function_tools=list(tools), instruction_parts=[InstructionPart(instructions)]
        )
        failure = GiveUp(NO_MODEL)
        for model in _with_fallbacks(config, name):
            try:
                call = partial(self._request, model, messages, parameters)
                response = await self._retrying(call, watcher)
                return Reply(response, self._cost(model, response))
            except (TryAgain, GiveUp) as error:
                log.warning("model.failed", model=model.name, error=str(error))
                reason = plain(shorten(str(error), 300))
                kind = TooLong if isinstance(error, TooLong) else GiveUp
                failure = kind(f"The model {plain(model.name)} gave no answer: {reason}")
        raise failure

    async def _retrying(
        self, call: Callable[[Watcher | None], Awaitable[ModelResponse]], watcher: Watcher | None
    ) -> ModelResponse:
        """A retry is not streamed, since the stream may be what the server gets wrong."""
        for seconds in _RETRY_SECONDS:
            try:
                return await call(watcher)
            except TryAgain as error:
                if (error.after or 0) > _LONGEST_WAIT_SECONDS:
                    raise
                watcher = None
                await self._clock.sleep(error.after or seconds)
        return await call(None)

    async def _request(
        self,
        model: Model,
        messages: Sequence[ModelMessage],
        parameters: ModelRequestParameters,
        watcher: Watcher | None,
    ) -> ModelResponse:
        try:
            if model not in self._clients:
                self._clients[model] = connect(model, self._stack)
            client = self._clients[model]
            async with asyncio.timeout(limits.MODEL_SECONDS):
                if watcher:
                    return await _stream(client, messages, parameters, watcher)
                return _checked(
                    await direct.model_request(
                        client, messages, model_request_parameters=parameters
                    )
                )
        except (exceptions.AgentRunError, exceptions.UserError) as error:
            raise _translate(error) from error
        except TimeoutError:
            waited = duration(timedelta(seconds=limits.MODEL_SECONDS))
            raise GiveUp(f"it had not finished after {waited}") from None

    def _cost(self, model: Model, response: ModelResponse) -> float:
        if model.price_per_million:
            price_in, price_out = model.price_per_million
            usage = response.usage
            return (usage.input_tokens * price_in + usage.output_tokens * price_out) / 1e6
        if model not in self._unpriced:
            try:
                with suppress(ValueError):  # the server left out its optional `usage`
                    return float(response.cost().total_price)
            except LookupError:
                log.info("No price is known; set price_per_million to count it", model=model.name)
                self._unpriced.add(model)
        return 0


def _with_fallbacks(config: Config, name: str | None) -> Iterator[Model]:
    while name is not None and name in config.models:
        yield config.models[name]
        name = config.models[name].fallback


async def _stream(
    client: Client,
    messages: Sequence[ModelMessage],
    parameters: ModelRequestParameters,
    watcher: Watcher,
) -> ModelResponse:
    request = direct.model_request_stream(client, messages, model_request_parameters=parameters)
    try:
        async with request as stream:
            async for event in stream:
                match event:
                    case PartStartEvent(part=TextPart(content=text)):
                        await watcher(mended(text))
                    case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
                        await watcher(mended(text))
        return _checked(stream.get())
    except BaseException:
        await watcher(None)
        raise


def _checked(response: ModelResponse) -> ModelResponse:
    """Whole, and fit to be stored."""
    if response.state == "incomplete":
        raise TryAgain("its answer broke off")
    for part in response.parts:
        match part:
            case TextPart() | ThinkingPart():
                part.content = mended(part.content)
            case ToolCallPart(args=str(arguments)):
                part.args = mended(arguments)
    return response


def _translate(error: Exception) -> TryAgain | GiveUp:
    reason = str(error)
    if isinstance(error, exceptions.ModelHTTPError):
        body = error.body.get("error", error.body) if isinstance(error.body, dict) else error.body
        said = body.get("message", body) if isinstance(body, dict) else body
        reason = f"HTTP {error.status_code}, {said}"
    reason = mended(reason)
    match error:
        case exceptions.ModelContextWindowExceededError():
            return TooLong(reason)
        case exceptions.ModelHTTPError(status_code=400) if _OVERFLOW.search(reason):
            return TooLong(reason)
        case exceptions.ModelAuthenticationError():
            # Providers quote part of a wrong key in their answer.
            return GiveUp("its API key was refused; check `api_key` or the provider's variable")
        case exceptions.ModelQuotaExceededError() | exceptions.ModelRequestRejectedError():
            return GiveUp(reason)
        case exceptions.ModelHTTPError(status_code=s) if s < 500 and s not in _PASSING_STATUSES:
            return GiveUp(reason)
        case exceptions.ModelAPIError():
            return TryAgain(reason, after=error.retry_after)
    return GiveUp(reason)
