"""Builds pydantic-ai models. Each provider's SDK is imported only when it is configured."""

from contextlib import AsyncExitStack
from importlib import import_module
from typing import Any

from pydantic_ai.models import Model as Client
from pydantic_ai.models import infer_model
from pydantic_ai.providers import Provider, infer_provider_class

from summons_core import limits
from summons_core.resources import Model

_NO_KEY = "none"  # given none, the SDK would send OPENAI_API_KEY to whatever server is named


def import_sdk(model: Model) -> None:
    """The slow part of `connect`, fit for a thread."""
    if model.provider == "anthropic":
        import_module("pydantic_ai.models.anthropic")
    elif model.provider.startswith("openai"):
        import_module("summons_run.openai_models")
    import_module("genai_prices.data")


def connect(model: Model, stack: AsyncExitStack) -> Client:
    """Retries are ours, so the SDKs' own are off."""
    key = model.api_key.reveal() if model.api_key else None
    options: dict[str, Any] = {
        "api_key": key or _NO_KEY,
        "base_url": model.base_url,
        "max_retries": 0,
        "timeout": limits.MODEL_SECONDS,
    }
    if model.provider == "anthropic":
        return _anthropic(model, options, stack)
    if model.provider in ("openai", "openai-compatible"):
        return _openai(model, options, stack)

    def provider(name: str) -> Provider[Any]:
        given = {"api_key": key, "base_url": model.base_url}
        return infer_provider_class(name)(**{k: v for k, v in given.items() if v})

    return infer_model(f"{model.provider}:{model.name}", provider_factory=provider)


def _anthropic(model: Model, options: dict[str, Any], stack: AsyncExitStack) -> Client:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(**options)
    stack.push_async_callback(sdk.close)
    settings = AnthropicModelSettings(anthropic_cache_messages=True)
    return AnthropicModel(
        model.name, provider=AnthropicProvider(anthropic_client=sdk), settings=settings
    )


def _openai(model: Model, options: dict[str, Any], stack: AsyncExitStack) -> Client:
    from openai import AsyncOpenAI, DefaultAioHttpClient

    from summons_run.openai_models import ChatModel, responses_model

    sdk = AsyncOpenAI(**options, http_client=DefaultAioHttpClient())
    stack.push_async_callback(sdk.close)
    return (responses_model if model.provider == "openai" else ChatModel)(model.name, sdk)
