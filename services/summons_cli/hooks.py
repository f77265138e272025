"""`summons hooks`: where each response and hook listens, and how to connect a tool to it."""

from collections.abc import Iterator
from textwrap import indent
from zoneinfo import ZoneInfo

from summons_cli import terminal
from summons_core.resources import Response
from summons_core.secret import Secret
from summons_hooks.cron import next_due
from summons_hooks.senders import SENDERS
from summons_service.runtime import Runtime

_UNKNOWN_ORIGIN = "http://HOST:PORT"


async def show(runtime: Runtime) -> None:
    config = runtime.settings.config
    sections = [
        "\n".join(_response(runtime, name, response)) for name, response in config.responses.items()
    ] + [
        f"hooks.{name}: {_url(runtime, hook.token)}\n  POST text to it, and {hook.agent} reads it."
        for name, hook in config.hooks.items()
    ]
    text = "\n\n".join(sections)
    terminal.say(text or "There are none: add [responses.NAME] or [hooks.NAME].")
    if _UNKNOWN_ORIGIN in text:
        terminal.warn("HOST:PORT is where Summons listens. Set public_url to get whole URLs.")


def _response(runtime: Runtime, name: str, response: Response) -> Iterator[str]:
    if response.schedule:
        yield f"responses.{name}: {response.schedule} ({response.timezone})"
        if due := next_due(response.schedule, response.timezone, runtime.clock.now()):
            yield f"  Next at {due.astimezone(ZoneInfo(response.timezone)):%F %R %Z}."
        return
    assert response.source
    sender, url = SENDERS[response.source], _url(runtime, response.token)
    lines = [f"{number}. {step}" for number, step in enumerate(sender.steps, 1)]
    steps = "\n".join(lines) + (f"\n\n{indent(sender.snippet, '   ')}" if sender.snippet else "")
    yield f"responses.{name}: {url}"
    filled = steps.replace("<URL>", url).replace("<secret>", f"<responses.{name}.secret>")
    yield indent(filled, "  ")


def _url(runtime: Runtime, token: Secret | None) -> str:
    assert token, "the store generates one that is left out"
    return f"{runtime.public_url or _UNKNOWN_ORIGIN}/hook/{token.reveal()}"
