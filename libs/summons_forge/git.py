"""Runs git outside the sandbox, on folders that no agent has touched."""

import asyncio
import contextlib
import os
import signal
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator
from pathlib import Path

from summons_core import limits
from summons_core.errors import FixSetup, TryAgain
from summons_core.secret import Redactor
from summons_forge.remote import Remote

_INHERITED = {"PATH", "HOME", "SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_SSL_CAINFO"}
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_SSH_COMMAND": "ssh -o BatchMode=yes -o ServerAliveInterval=15",
    "GIT_TERMINAL_PROMPT": "0",
}
_SETTINGS = (
    "core.fsync=committed",
    "core.logAllRefUpdates=false",  # A checkout's reflog would name the mirror's path.
    "gc.autoDetach=false",  # Nothing may go on writing after the mirror's lock is released.
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
)
_CREDENTIALS = (
    """!f() { printf 'username=%s\\npassword=%s\\n' "$REMOTE_USER" "$REMOTE_TOKEN"; }; f"""
)
_REFUSALS = (
    "Authentication failed",
    "could not read Username",
    "Host key verification failed",
    "Permission denied",
    "returned error: 403",
    "not found",
    "does not appear to be a git repository",
)


async def git(
    *arguments: str | Path,
    remote: Remote | None = None,
    stdin: bytes = b"",
    seconds: float = limits.GIT_SECONDS,
) -> str:
    """Git's output. Raises FixSetup if `remote` turns us away, and TryAgain for other failures."""
    subject = remote.url if remote else "a repository's mirror"
    try:
        async with asyncio.timeout(seconds), _started(arguments, remote) as process:
            out, err = await process.communicate(stdin)
    except TimeoutError:
        raise TryAgain(f"Git got no answer from {subject} in {seconds:g} seconds.") from None
    if process.returncode == 0:
        return out.decode(errors="replace").strip()
    said = " ".join(err.decode(errors="replace").split())
    if process.returncode == 127:
        raise FixSetup("Repositories need git: install the system's git package.")
    if remote:
        said = Redactor.of(filter(None, [remote.user, remote.token]))(said)
        if any(refusal in said for refusal in _REFUSALS):
            raise FixSetup(f"Cannot read {subject}: check its url and token ({said[:300]})")
    raise TryAgain(f"Git failed on {subject}: {said[:300]}")


async def first_bytes(count: int, *arguments: str | Path) -> bytes:
    """The start of git's output, without waiting for the rest or holding it."""
    async with _started(arguments, None) as process:
        assert process.stdout
        try:
            return await process.stdout.readexactly(count)
        except asyncio.IncompleteReadError as shorter:
            return shorter.partial


@contextlib.asynccontextmanager
async def _started(
    arguments: tuple[str | Path, ...], remote: Remote | None
) -> AsyncIterator[asyncio.subprocess.Process]:
    environment = _ENVIRONMENT | {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED or name.lower().endswith("_proxy")
    }
    settings = list(_SETTINGS)
    if remote and remote.token:
        # Bound to the site, so that a redirect to another host gets no token.
        settings.append(f"credential.{remote.site}.helper={_CREDENTIALS}")
        environment["REMOTE_USER"] = remote.user.reveal() if remote.user else "x-access-token"
        environment["REMOTE_TOKEN"] = remote.token.reveal()
    process = await asyncio.create_subprocess_exec(
        # Git dies with the service, so that it never works on a mirror whose lock has gone.
        *("setpriv", "--pdeathsig=KILL", "git"),
        *(word for setting in settings for word in ("-c", setting)),
        *arguments,
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        env=environment,
        cwd="/",
        start_new_session=True,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.communicate()
