"""Asks a forge whether anyone may read a repository."""

import time
from collections.abc import Mapping
from urllib.parse import urlsplit

import msgspec

from summons_core import limits
from summons_core.errors import FixSetup, RateLimited, TryAgain
from summons_core.resources import Repo
from summons_forge.forges import FORGES, Project
from summons_forge.remote import Remote


async def is_public(repo: Repo) -> bool:
    """Errors name the site but not the repository, as they may reach a public channel."""
    if repo.forge is None:
        return repo.public
    forge, remote = FORGES[repo.forge], Remote.of(repo)
    if remote.site is None:
        raise FixSetup("A repository at a local path has no forge: leave `forge` out.")
    status, headers, body = await _get(forge.project_url(remote.site, remote.path), remote)
    if status == 429 or (status == 403 and _is_rate_limit(headers, body)):
        raise RateLimited(f"{remote.site} is limiting our requests.", after=_wait(headers))
    if status in (401, 403) and remote.token:
        raise FixSetup(f"{remote.site} refused a repository's token: replace it.")
    if status in (401, 403, 404):
        return False
    if status != 200:
        raise TryAgain(f"{remote.site} answered with status {status}.")
    try:
        return forge.is_public(msgspec.json.decode(body, type=Project))
    except msgspec.DecodeError:
        raise TryAgain(f"{remote.site} did not answer as {repo.forge} does.") from None


async def _get(url: str, remote: Remote) -> tuple[int, Mapping[str, str], bytes]:
    from urllib.request import getproxies, proxy_bypass

    import aiohttp

    # Not trust_env, which also reads ~/.netrc and then refuses our own header.
    scheme, host = urlsplit(url)[:2]
    proxy = None if proxy_bypass(host) else getproxies().get(scheme)
    headers = {"Accept": "application/json"}
    if remote.token:
        headers["Authorization"] = f"Bearer {remote.token.reveal()}"
    timeout = aiohttp.ClientTimeout(total=limits.FORGE_SECONDS)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout) as http,
            http.get(url, headers=headers, proxy=proxy) as response,
        ):
            body = b""
            while chunk := await response.content.read(limits.FORGE_REPLY_BYTES - len(body)):
                body += chunk
            return response.status, response.headers, body
    except (aiohttp.ClientError, TimeoutError) as error:
        raise TryAgain(f"Cannot reach {remote.site} ({type(error).__name__}).") from None


def _is_rate_limit(headers: Mapping[str, str], body: bytes) -> bool:
    # GitHub's secondary limit may show in the message alone.
    spent = headers.get("X-RateLimit-Remaining") == "0"
    return spent or "Retry-After" in headers or b"rate limit" in body


def _wait(headers: Mapping[str, str]) -> float:
    after, reset = headers.get("Retry-After", ""), headers.get("X-RateLimit-Reset", "")
    if after.isdecimal():
        return float(after)
    if reset.isdecimal() and headers.get("X-RateLimit-Remaining") == "0":
        return max(1, float(reset) - time.time())
    return 60
