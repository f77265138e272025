"""What differs between forges: one row each."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from msgspec import Struct


class Owner(Struct):
    visibility: str | None = None


class Project(Struct):
    """The fields of any forge's repository that bear on who can read it."""

    private: bool | None = None
    internal: bool | None = None
    visibility: str | None = None
    repository_access_level: str | None = None
    owner: Owner | None = None


@dataclass(frozen=True, slots=True)
class Forge:
    project_url: Callable[[str, str], str]  # From the site and the repository's path on it.
    is_public: Callable[[Project], bool]


def _github_url(site: str, path: str) -> str:
    host = site.partition("://")[2].removeprefix("www.").removeprefix("ssh.")
    hosted = host == "github.com" or host.endswith(".ghe.com")
    api = f"https://api.{host}" if hosted else f"{site}/api/v3"
    return f"{api}/repos/{quote(path)}"


def _github_is_public(project: Project) -> bool:
    return project.private is False and project.visibility in ("public", None)


def _gitlab_url(site: str, path: str) -> str:
    return f"{site}/api/v4/projects/{quote(path, safe='')}"


def _gitlab_is_public(project: Project) -> bool:
    # A public project may still keep its code to its members.
    return project.visibility == "public" and project.repository_access_level in ("enabled", None)


def _gitea_url(site: str, path: str) -> str:
    # Whatever comes before owner/name is the folder that Gitea is served under.
    parts = quote(path).split("/")
    return "/".join([site, *parts[:-2], "api/v1/repos", *parts[-2:]])


def _gitea_is_public(project: Project) -> bool:
    # `internal` covers a private owner, but not a "limited" one, which needs signing in too.
    owner_is_public = project.owner is not None and project.owner.visibility == "public"
    return project.private is False and not project.internal and owner_is_public


FORGES = {
    "github": Forge(_github_url, _github_is_public),
    "gitlab": Forge(_gitlab_url, _gitlab_is_public),
    "gitea": Forge(_gitea_url, _gitea_is_public),
}
