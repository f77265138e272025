"""The command line. Each command imports what it needs, so that the quick ones stay quick."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
import uvloop

from summons_cli import DEFAULT_CONFIG, DEFAULT_DATA, terminal
from summons_cli import config as configs
from summons_cli.registry import SERVICES
from summons_core import limits
from summons_core.errors import FixSetup, SummonsError
from summons_core.resources import ADMIN, Config, Grant

if TYPE_CHECKING:
    from summons_service.runtime import Runtime

app = typer.Typer(
    help="AI agents in your team's chat.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

ConfigFile = Annotated[Path, typer.Argument(metavar="FILE", help="A summons.toml.")]
Listen = Annotated[str, typer.Option(metavar="HOST:PORT", help="Where to serve HTTP.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Log every message's fate.")]
Limit = Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to list.")]
Actor = Annotated[
    str, typer.Option("--as", metavar="PRINCIPAL", help="Go no further than this one could.")
]
Instance = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The running instance's data folder.", show_default="data"),
]


@app.command()
def up(
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", show_default="summons.toml, if there is one")
    ] = None,
    data: Annotated[Path, typer.Option(metavar="DIR", help="Where all is kept.")] = DEFAULT_DATA,
    listen: Listen = "127.0.0.1:8080",
    verbose: Verbose = False,
) -> None:
    """Run everything in one process, with a private NATS and Postgres."""
    file = config or (DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else None)
    loaded = configs.load(file, os.environ) if file else configs.default_config(os.environ)
    from summons_cli import daemons

    _run(daemons.up(loaded, data.absolute(), listen), logging.DEBUG if verbose else logging.INFO)


@app.command()
def serve(
    service: Annotated[str, typer.Argument(help=f"One of {', '.join(SERVICES)}.")],
    data: Annotated[Path, typer.Option(metavar="DIR", help="For caches.")] = DEFAULT_DATA,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to serve HTTP; 0 takes a free port.")
    ] = "127.0.0.1:0",
    verbose: Verbose = False,
) -> None:
    """Run one service, on SUMMONS_DATABASE_URL, SUMMONS_NATS_URL and SUMMONS_KEY."""
    if service not in SERVICES:
        raise FixSetup(f'There is no service "{service}"; there is {", ".join(SERVICES)}.')
    from summons_cli import daemons

    level = logging.DEBUG if verbose else logging.INFO
    _run(daemons.serve(service, data.absolute(), listen), level)


@app.command()
def check(file: ConfigFile) -> None:
    """Validate a config, its secrets included, without connecting to anything."""
    _load(file)
    terminal.say(f"{file} is valid.")


@app.command()
def apply(file: ConfigFile, data: Instance = None) -> None:
    """Load a config into a running instance."""
    config = _load(file)
    from summons_cli.responses import apply_and_check

    _on_instance(data, lambda runtime: apply_and_check(runtime, config))
    terminal.say(f"{file} is applied.")


@app.command()
def chat(
    message: Annotated[str | None, typer.Argument(help="Ask this, print the answer, end.")] = None,
    agent: Annotated[str | None, typer.Option(show_default="the first")] = None,
    data: Instance = None,
) -> None:
    """Talk to an agent from the terminal."""
    from summons_cli.chat import chat

    _on_instance(data, lambda runtime: chat(runtime, agent, message))


@app.command()
def hooks(data: Instance = None) -> None:
    """Print each response's and hook's URL, with the steps that connect a tool to it."""
    from summons_cli.hooks import show

    _on_instance(data, show)


@app.command()
def mcp_token(
    chat: Annotated[str | None, typer.Option(metavar="JID", help="To act in this chat.")] = None,
    agent: Annotated[str | None, typer.Option(metavar="FOLDER", show_default="the chat's")] = None,
    hours: Annotated[float, typer.Option(min=0.01, max=limits.MCP_TOKEN_HOURS)] = 24,
    run: Annotated[str | None, typer.Option(metavar="ID", help="To act in an open run.")] = None,
    revoke: Annotated[str | None, typer.Option(metavar="ID", help="End a token's run.")] = None,
    data: Instance = None,
) -> None:
    """Print the URL and a token with which an MCP client can call an agent's tools."""
    from summons_cli import mcp_token as tokens

    if chat and not (run or revoke):
        _on_instance(data, lambda runtime: tokens.for_chat(runtime, chat, agent, hours))
    elif run and not (chat or agent or revoke):
        _on_instance(data, lambda runtime: tokens.for_run(runtime, run))
    elif revoke and not (chat or agent or run):
        _on_instance(data, lambda runtime: tokens.revoke(runtime, revoke))
    else:
        raise FixSetup("Give one of --chat JID [--agent FOLDER], --run ID and --revoke ID.")


@app.command()
def deliveries(
    response: Annotated[str | None, typer.Option(metavar="NAME", show_default="all")] = None,
    limit: Limit = 30,
    data: Instance = None,
) -> None:
    """Say how recent requests to responses were read, and what became of them."""
    from summons_cli.responses import show_deliveries

    _on_instance(data, lambda runtime: show_deliveries(runtime, response, limit))


@app.command()
def why(limit: Limit = 30, data: Instance = None) -> None:
    """Say what became of recent messages."""
    from summons_cli import reports

    _on_instance(data, lambda runtime: reports.why(runtime, limit))


@app.command()
def parked(
    show: Annotated[int | None, typer.Option(metavar="ID", min=1, max=2**62)] = None,
    replay: Annotated[int | None, typer.Option(metavar="ID", min=1, max=2**62)] = None,
    replay_all: Annotated[bool, typer.Option("--replay-all")] = False,
    limit: Limit = 30,
    data: Instance = None,
) -> None:
    """List the messages that could not be handled; print one, or send it on its way again."""
    from summons_cli import reports

    if show:
        _on_instance(data, lambda runtime: reports.show_parked(runtime, show))
    elif replay:
        _on_instance(data, lambda runtime: reports.replay(runtime, replay))
    elif replay_all:
        _on_instance(data, reports.replay_all)
    else:
        _on_instance(data, lambda runtime: reports.parked(runtime, limit))


@app.command()
def grants(
    principal: Annotated[str | None, typer.Argument(help="Only theirs, roles included.")] = None,
    data: Instance = None,
) -> None:
    """List the grants, with their ids and where each came from."""
    from summons_cli import access

    _on_instance(data, lambda runtime: access.list_grants(runtime, principal))


@app.command()
def grant(
    principal: str,
    action: str,
    scope: str,
    deny: Annotated[bool, typer.Option("--deny", help="Forbid it instead.")] = False,
    actor: Actor = ADMIN,
    data: Instance = None,
) -> None:
    """Add a grant, which outlives `summons apply`."""
    from summons_cli import access

    new = Grant(principal=principal, action=action, scope=scope, effect="deny" if deny else "allow")
    _on_instance(data, lambda runtime: access.give(runtime, actor, new))


@app.command()
def revoke(id: str, actor: Actor = ADMIN, data: Instance = None) -> None:
    """Remove a grant that an invite, a gate or `summons grant` made."""
    from summons_cli import access

    _on_instance(data, lambda runtime: access.revoke(runtime, actor, id))


@app.command()
def folders(
    remove: Annotated[str | None, typer.Option(metavar="FOLDER", help="With its routes.")] = None,
    data: Instance = None,
) -> None:
    """List the folders and routes that agents have made, or remove one."""
    from summons_cli import folders as made

    _on_instance(data, (lambda runtime: made.remove(runtime, remove)) if remove else made.show)


@app.command()
def audit(limit: Limit = 30, data: Instance = None) -> None:
    """List changes to grants, and refused commands and tool calls."""
    from summons_cli import access

    _on_instance(data, lambda runtime: access.show_audit(runtime, limit))


@app.command()
def events(data: Instance = None) -> None:
    """Follow the event stream, as JSON lines."""
    from summons_cli import reports

    _on_instance(data, reports.events)


@app.command()
def discord_invite(
    application: Annotated[str, typer.Argument(metavar="APPLICATION_ID")],
) -> None:
    """Print the link that adds a Discord bot to a server, with the permissions it needs."""
    from summons_cli.discord_invite import link

    terminal.say(link(application))


@app.command()
def slack_manifest(
    name: Annotated[str, typer.Option(help="What the app is called in Slack.")] = "Summons",
) -> None:
    """Print a Slack app's manifest, and a link that creates the app from it."""
    from summons_cli.slack_manifest import show

    show(name)


def main() -> None:
    os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = os.environ["PYDANTIC_AI_NO_BANNER"] = "1"
    try:
        app()
    except SummonsError as error:
        terminal.warn(f"summons: {error}")
        sys.exit(1)


def _load(file: Path) -> Config:
    config = configs.load(file, os.environ)
    for warning in configs.warnings(config):
        terminal.warn(warning)
    return config


def _on_instance(data: Path | None, action: Callable[["Runtime"], Awaitable[None]]) -> None:
    from summons_cli.deployments import reach

    async def act() -> None:
        async with reach(data) as runtime:
            await action(runtime)

    _run(act(), logging.WARNING)


def _run(work: Coroutine[Any, Any, None], log_level: int) -> None:
    """Until it ends, or a signal asks it to."""
    from summons_service.logs import configure_logs

    async def until_signalled() -> None:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    configure_logs(log_level)
    uvloop.run(until_signalled())
