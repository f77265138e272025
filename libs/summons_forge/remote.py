"""Where a repository is, with its credentials taken apart from its address."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from summons_core.errors import FixSetup
from summons_core.resources import Repo
from summons_core.secret import Secret

_SCP_STYLE = re.compile(r"(?:[\w.-]+@)?(?P<host>\w[\w.-]*):(?!:|//)(?P<path>.+)")
_UNUSABLE = "A repository's url must be an https, http, ssh or git address, or a local path."


@dataclass(frozen=True, slots=True)
class Remote:
    url: str  # Holds no credentials, so it may be shown.
    site: str | None = None  # The host's web origin; None for a local repository.
    path: str = ""
    user: Secret | None = None
    token: Secret | None = None

    @classmethod
    def of(cls, repo: Repo) -> "Remote":
        url, token = repo.url, repo.token
        if not url or url.startswith("-") or not url.isprintable():
            raise FixSetup(_UNUSABLE)
        if token and not re.fullmatch(r"[!-~]+", token.reveal()):
            raise FixSetup("A repository's token must be one word of ASCII: copy it again.")
        if ":" not in url.partition("/")[0]:
            return cls(str(Path(url).absolute()))
        if scp := _SCP_STYLE.fullmatch(url):
            return cls(url, f"https://{scp['host']}", _project(scp["path"]), token=token)
        try:
            parts = urlsplit(url)
        except ValueError:
            raise FixSetup(_UNUSABLE) from None
        if parts.scheme == "file":
            return cls(url)
        if parts.scheme in ("ssh", "git") and parts.hostname and not parts.password:
            return cls(url, f"https://{parts.hostname}", _project(parts.path), token=token)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise FixSetup(_UNUSABLE)
        site = f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"
        user, password = (
            Secret(unquote(part)) if part else None for part in (parts.username, parts.password)
        )
        return cls(site + parts.path, site, _project(parts.path), user, token or password or user)


def _project(path: str) -> str:
    return unquote(path).strip("/").removesuffix(".git")
