"""Repositories and workspaces."""

import re

from msgspec.structs import replace

from summons_cli.config.faults import Fault, Key, require_known
from summons_cli.config.forms import require_one_word, require_principal, split_url
from summons_cli.config.sources import Sources
from summons_core.resources import Config, Repo

_SCP_STYLE = re.compile(r"(?:\w[\w.-]*+@)?\w[\w.-]*+:[^\s:@]++")


def complete_repos(repos: dict[str, Repo], sources: Sources) -> dict[str, Repo]:
    return {
        name: replace(repo, url=_location(("repos", name, "url"), repo.url, sources))
        for name, repo in repos.items()
    }


def _location(key: Key, url: str, sources: Sources) -> str:
    if not url:
        raise Fault(key, "is empty; give a URL or a local path")
    if url.startswith("file://"):
        return _local_folder(key, url.removeprefix("file://"), sources)
    if "://" in url:
        parts = split_url(key, url, ("https", "http", "ssh", "git"))
        # Over HTTP the user name alone is often the token.
        if parts.password is not None or (parts.username and parts.scheme != "ssh"):
            raise Fault(key, "must not hold credentials; put them in token")
        return url
    return url if _SCP_STYLE.fullmatch(url) else _local_folder(key, url, sources)


def _local_folder(key: Key, written: str, sources: Sources) -> str:
    try:
        folder = sources.path(key, written).resolve(strict=True)
    except (OSError, RuntimeError):
        start = f"relative paths start at {sources.folder}"
        raise Fault(key, f"is neither a URL nor a folder that exists ({start})") from None
    if not folder.is_dir():
        raise Fault(key, "is a file, but must be a URL or a folder")
    return str(folder)


def check_repos(config: Config) -> None:
    for name, repo in config.repos.items():
        require_one_word(("repos", name, "token"), repo.token)
        for index, approver in enumerate(repo.approvers):
            require_principal(("repos", name, "approvers", index), approver, config)


def check_workspaces(config: Config) -> None:
    for name, workspace in config.workspaces.items():
        if name in config.repos:
            raise Fault(("workspaces", name), f"has the same name as repos.{name}; rename one")
        for index, repo in enumerate(workspace.repos):
            require_known(("workspaces", name, "repos", index), repo, config.repos, "repository")
        if len(set(workspace.repos)) < len(workspace.repos):
            raise Fault(("workspaces", name, "repos"), "lists a repository twice")
