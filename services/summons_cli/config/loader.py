"""The steps of loading: read, convert, fill in, check."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.inspect import type_info
from msgspec.structs import replace

from summons_cli.config.checks import CHECKS
from summons_cli.config.convert import convert
from summons_cli.config.faults import Fault
from summons_cli.config.models import complete_models
from summons_cli.config.repos import complete_repos
from summons_cli.config.sources import Sources, read_toml
from summons_core.errors import FixSetup
from summons_core.resources import Agent, ChatLink, Config

_LONGEST_LINE = 1000


def load(path: Path, environ: Mapping[str, str]) -> Config:
    """Raises `FixSetup` for the first fault, naming the file and the key."""
    sources = Sources(path.absolute().parent, environ)
    try:
        return _finish(convert(read_toml(path), type_info(Config), (), sources), sources)
    except Fault as fault:
        raise FixSetup(_one_line(f"{path}: {fault}")) from None


def default_config(environ: Mapping[str, str]) -> Config:
    """For a start without a file: one agent and one chat link."""
    try:
        return _finish(Config(chat_links={"main": ChatLink()}), Sources(Path(), environ))
    except Fault as fault:
        raise FixSetup(_one_line(str(fault))) from None


def _finish(written: Config, sources: Sources) -> Config:
    config = replace(
        written,
        public_url=written.public_url.rstrip("/"),
        models=complete_models(written.models, sources),
        agents=written.agents or {"main": Agent()},
        repos=complete_repos(written.repos, sources),
    )
    for check in CHECKS:
        check(config)
    return config


def _one_line(text: str) -> str:
    """Escapes what a terminal would obey or hide, such as a line break or a no-break space."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:_LONGEST_LINE])
