"""The forms that single values must have."""

import re
from typing import get_args
from urllib.parse import SplitResult, urlsplit

from summons_cli.config.faults import Fault, Key, may_show, near_miss, require_known, shown
from summons_core import limits
from summons_core.chat import FOLDER
from summons_core.resources import AnyRoom, Config
from summons_core.secret import Secret

_SEGMENT = r"[a-z0-9_-]++"
# Names stand in bus subjects and in paths.
_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]*"
_PLATFORMS = (*(room.__struct_config__.tag for room in get_args(AnyRoom)), "web")
_PRINCIPAL_PREFIXES = (
    *(f"{name}:user/" for name in _PLATFORMS),
    *("web:visitor/", "account:", "role:", "agent:"),
)
_PRINCIPAL = re.compile(rf"(?:{'|'.join(_PRINCIPAL_PREFIXES)})[^\s*?]+")


def require_form(key: Key, value: str, pattern: str, form: str) -> None:
    if not re.fullmatch(pattern, value):
        raise Fault(key, f"is {shown(value)}, but must be {form}")


def require_secret_form(key: Key, secret: Secret, pattern: str, form: str) -> None:
    if not re.fullmatch(pattern, secret.reveal()):
        raise Fault(key, f"must be {form}")


def require_one_word(key: Key, secret: Secret | None) -> None:
    """For secrets that travel in a header, where an HTTP client's refusal would quote them."""
    if secret is not None:
        require_secret_form(key, secret, r"[!-~]+", "one word of ASCII, with no line breaks")


def require_name(key: Key, name: str) -> None:
    _require_name(key, name, _NAME, "letters, digits, - and _, starting with a letter or digit")


def require_folder(key: Key, name: str) -> None:
    _require_name(key, name, FOLDER, "lowercase letters, digits, - and _, with / between folders")


def _require_name(key: Key, name: str, pattern: str, form: str) -> None:
    if len(name) > limits.NAME_CHARACTERS:
        raise Fault(key, f"has a name of more than {limits.NAME_CHARACTERS} characters")
    if not re.fullmatch(pattern, name):
        tidied = "-".join(re.findall(_SEGMENT, name.lower()))
        raise Fault(key, f"is not a valid name: use {form}{near_miss(name, [tidied or 'main'])}")


def require_scope(key: Key, scope: str) -> None:
    pattern = rf"\*\*?|{FOLDER}(?:/\*\*?)?"
    require_form(key, scope, pattern, "FOLDER, FOLDER/*, FOLDER/**, * or **")


def require_principal(key: Key, principal: str, config: Config) -> None:
    if not _PRINCIPAL.fullmatch(principal):
        form = "PLATFORM:user/ID, account:NAME, role:NAME or agent:FOLDER"
        suggestion = near_miss(principal, _principals_like(principal))
        raise Fault(key, f"is {shown(principal)}, but must be {form}{suggestion}")
    if principal.startswith("agent:"):
        require_known(key, principal.removeprefix("agent:"), config.agents, "agent")


def _principals_like(mistake: str) -> list[str]:
    name = mistake.partition(":")[2].removeprefix("user").lstrip(":/")
    guesses = [prefix + name for prefix in _PRINCIPAL_PREFIXES]
    return [guess for guess in guesses if may_show(mistake) and _PRINCIPAL.fullmatch(guess)]


def require_target(key: Key, target: str | None, config: Config) -> None:
    if target is not None and target not in config.repos and target not in config.workspaces:
        require_known(key, target, [*config.repos, *config.workspaces], "repository or workspace")


def split_url(key: Key, url: str, schemes: tuple[str, ...]) -> SplitResult:
    """Never quotes the URL, which may hold a password."""
    starts = " or ".join(f"{scheme}://" for scheme in schemes)
    fault = Fault(key, f"must be a URL that starts with {starts}, with a valid host and port")
    try:
        parts = urlsplit(url)
        reachable = parts.hostname and parts.port != 0
    except ValueError:
        raise fault from None
    if parts.scheme not in schemes or not reachable or " " in url or not url.isprintable():
        raise fault
    return parts


def require_url(key: Key, url: str, schemes: tuple[str, ...] = ("https", "http")) -> None:
    if "@" in split_url(key, url, schemes).netloc:
        raise Fault(key, "must not hold a user name or password, since URLs are not kept secret")
