"""OpenAI's two protocols, without the work that the libraries would redo on every request."""

from dataclasses import replace
from typing import Any

from openai import AsyncOpenAI, Omit
from openai.resources.chat import AsyncCompletions
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.tools import ToolDefinition


def responses_model(name: str, sdk: AsyncOpenAI) -> OpenAIResponsesModel:
    return OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=sdk))


class ChatModel(OpenAIChatModel):
    def __init__(self, name: str, sdk: AsyncOpenAI) -> None:
        sdk.chat.completions = _Completions(sdk)  # type: ignore[misc]  # a cached_property
        # Otherwise a stream that broke off would pass for a whole answer.
        strict = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
        super().__init__(name, provider=OpenAIProvider(openai_client=sdk), profile=strict)
        self._adapted: dict[str, tuple[ToolDefinition, ToolDefinition]] = {}

    def customize_request_parameters(
        self, model_request_parameters: ModelRequestParameters
    ) -> ModelRequestParameters:
        tools = [self._adapt(tool) for tool in model_request_parameters.function_tools]
        return replace(model_request_parameters, function_tools=tools)

    def _adapt(self, tool: ToolDefinition) -> ToolDefinition:
        """Rewriting a tool's schema into OpenAI's dialect gives the same result every time."""
        given, adapted = self._adapted.get(tool.name, (None, tool))
        if given is not tool:
            alone = ModelRequestParameters(function_tools=[tool])
            (adapted,) = super().customize_request_parameters(alone).function_tools
            self._adapted[tool.name] = (tool, adapted)
        return adapted


class _Completions(AsyncCompletions):
    async def create(self, **request: Any) -> Any:
        """The SDK walks typed parameters to rename fields, which messages and tools never need.

        That walk grows with the history. `extra_body` is sent as it is.
        """
        bulk = {key: request.pop(key) for key in ("messages", "tools")}
        given = {key: value for key, value in bulk.items() if not isinstance(value, Omit)}
        request["extra_body"] = given | (request.get("extra_body") or {})
        return await super().create(messages=[], **request)
