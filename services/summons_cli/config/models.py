"""Models: where they come from when left out, and what makes one usable."""

import pkgutil
import re
from typing import NamedTuple

from msgspec.structs import replace

from summons_cli.config.faults import Fault, Key, near_miss, require_known, shown
from summons_cli.config.forms import require_form, require_one_word, require_url
from summons_cli.config.sources import Sources
from summons_core.resources import Config, Model
from summons_core.secret import Secret

_COMPATIBLE = "openai-compatible"


class _Provider(NamedTuple):
    key_variable: str
    default_model: str
    url_variable: str | None = None


# These work as installed. With no [models], the first that the environment points to is taken.
_PROVIDERS = {
    "anthropic": _Provider("ANTHROPIC_API_KEY", "claude-sonnet-5-6", "ANTHROPIC_BASE_URL"),
    "openai": _Provider("OPENAI_API_KEY", "gpt-6.2-sol", "OPENAI_BASE_URL"),
    "openrouter": _Provider("OPENROUTER_API_KEY", "anthropic/claude-sonnet-5.6"),
    "deepseek": _Provider("DEEPSEEK_API_KEY", "deepseek-v4-pro"),
}


def complete_models(models: dict[str, Model], sources: Sources) -> dict[str, Model]:
    if not models:
        return _from_environment(sources)
    return {name: _with_key(("models", name), model, sources) for name, model in models.items()}


def _from_environment(sources: Sources) -> dict[str, Model]:
    for provider, usual in _PROVIDERS.items():
        api_key = _usual_key(usual, sources)
        base_url = sources.variable(usual.url_variable) if usual.url_variable else None
        compatible = provider == "openai" and base_url is not None
        if api_key is None and not compatible:
            continue
        if base_url is not None:
            require_url((str(usual.url_variable),), base_url)
        model = Model(
            provider=_COMPATIBLE if compatible else provider,
            name=sources.variable("SUMMONS_MODEL") or usual.default_model,
            base_url=base_url,
            api_key=api_key,
        )
        return {"default": model}
    return {}


def _usual_key(usual: _Provider, sources: Sources) -> Secret | None:
    value = sources.variable(usual.key_variable)
    api_key = Secret(value) if value else None
    require_one_word((usual.key_variable,), api_key)
    return api_key


def _with_key(key: Key, model: Model, sources: Sources) -> Model:
    usual = _PROVIDERS.get(model.provider)
    if usual is None or model.api_key is not None:
        return model
    api_key = _usual_key(usual, sources)
    if api_key is None:
        raise Fault((*key, "api_key"), f"is missing; give it, or set {usual.key_variable}")
    return replace(model, api_key=api_key)


def check_models(config: Config) -> None:
    for name, model in config.models.items():
        key = ("models", name)
        if model.provider not in (_COMPATIBLE, *_PROVIDERS):
            _require_installed((*key, "provider"), model.provider)
        require_form((*key, "name"), model.name, r"\S.*", "the provider's name for the model")
        require_one_word((*key, "api_key"), model.api_key)
        if model.base_url is not None:
            require_url((*key, "base_url"), model.base_url)
        elif model.provider == _COMPATIBLE:
            raise Fault((*key, "base_url"), f"is required with the provider {_COMPATIBLE}")
        if model.fallback is not None:
            require_known((*key, "fallback"), model.fallback, config.models, "model")


def _require_installed(key: Key, provider: str) -> None:
    from pydantic_ai import providers  # slow to import, and the usual providers do without

    try:
        providers.infer_provider_class(provider)
    except ImportError as error:
        extra = re.search(r"pydantic-ai-slim\[[\w,-]+\]", str(error))
        advice = f'pip install "{extra[0]}"' if extra else str(error)
        raise Fault(key, f"needs a package that is not installed: {advice}") from None
    except ValueError:
        modules = (module.name for module in pkgutil.iter_modules(providers.__path__))
        known = {_COMPATIBLE, *(name.replace("_", "-") for name in modules)} - {provider}
        advice = near_miss(provider, known) or f"; try anthropic, openai or {_COMPATIBLE}"
        raise Fault(key, f"is {shown(provider)}, which is not a known provider{advice}") from None


def check_fallbacks_end(config: Config) -> None:
    ending: set[str] = set()
    for first in config.models:
        chain: set[str] = set()
        name = first
        while name not in ending and (fallback := config.models[name].fallback) is not None:
            chain.add(name)
            if fallback in chain:
                raise Fault(
                    ("models", name, "fallback"), f"makes a cycle by going back to {fallback}"
                )
            name = fallback
        ending |= chain
