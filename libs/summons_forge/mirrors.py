"""Bare copies of repositories, kept where no sandbox can see them."""

import asyncio
import contextlib
import hashlib
import logging
import shutil
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from summons_core import limits
from summons_core.errors import FixSetup, TryAgain
from summons_core.resources import Repo
from summons_core.tasks import Shared
from summons_forge.git import first_bytes, git
from summons_forge.remote import Remote

log = logging.getLogger(__name__)

# What the remote listed before the last complete fetch. A mirror without it is unfinished.
_LISTING = "summons-listing"
# Git refuses a local repository of another user, and does not hand our own settings to this end.
_LOCAL_UPLOAD_PACK = "--upload-pack=git -c 'safe.directory=*' upload-pack"


@dataclass(frozen=True, slots=True)
class Mirror:
    """Wherever a branch is asked for, None means the repository's default."""

    path: Path
    url: str

    async def read(self, branch: str | None, file: str, most_bytes: int) -> bytes:
        """The start of a file, following links within the repository. Empty if there is none."""
        if (commit := await self._tip(branch)) is None:
            return b""
        query = f"{commit}:{file}\n".encode()
        describe = ("cat-file", "--follow-symlinks", "--batch-check=%(objecttype) %(objectname)")
        kind, _, name = (await git("-C", self.path, *describe, stdin=query)).partition(" ")
        if kind != "blob":
            return b""
        return await first_bytes(most_bytes, "-C", self.path, "cat-file", "blob", name)

    async def check_out(self, branch: str | None, folder: Path) -> str | None:
        """Makes a clone that knows nothing of the mirror. Returns its commit, if it has one."""
        chosen = [f"--branch={branch}"] if branch else []
        async with _locked(self.path, "--shared"):
            commit = await self._tip(branch)
            clone = ("clone", "--quiet", "--no-hardlinks", "--template=", *chosen)
            await git(*clone, "--", self.path, folder.absolute())
        await git("-C", folder.absolute(), "config", "--unset", "remote.origin.url")
        return commit

    async def _tip(self, branch: str | None) -> str | None:
        query = f"refs/heads/{branch}\n" if branch else "HEAD\n"
        describe = ("cat-file", "--batch-check=%(objectname)")
        found = await git("-C", self.path, *describe, stdin=query.encode())
        if found.isalnum():
            return found
        if branch:
            raise FixSetup(f"{self.url} has no branch named {branch}.")
        return None


class Mirrors:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._fetching: Shared[Mirror] = Shared()

    async def fetch(self, repo: Repo) -> Mirror:
        """The mirror, brought up to date if the remote can be reached."""
        remote = Remote.of(repo)
        return await self._fetching.call(remote, lambda: self._fetch(remote))

    async def _fetch(self, remote: Remote) -> Mirror:
        path = self._root.absolute() / f"{hashlib.sha256(remote.url.encode()).hexdigest()[:32]}.git"
        try:
            await _update(path, remote)
        except (TryAgain, FixSetup) as error:
            # A refused token is not an outage, but a local path that has gone may be.
            refused = isinstance(error, FixSetup) and remote.site is not None
            if refused or not (path / _LISTING).exists():
                raise
            log.warning("Using the mirror as it is. %s", error)
        return Mirror(path, remote.url)


async def _update(path: Path, remote: Remote) -> None:
    source = [*([] if remote.site else [_LOCAL_UPLOAD_PACK]), "--", remote.url]
    wanted = ("HEAD", "refs/heads/*", "refs/tags/*")
    listing = await git(
        "ls-remote", "--symref", *source, *wanted, remote=remote, seconds=limits.FORGE_SECONDS
    )
    digest, fetched = hashlib.sha256(listing.encode()).hexdigest(), path / _LISTING
    if fetched.exists() and fetched.read_text() == digest:
        return
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    async with _locked(path, "--exclusive"):
        await asyncio.to_thread(_clear_crash_leftovers, path)
        await git("init", "--quiet", "--bare", "--template=", "--initial-branch=main", path)
        head = _default_head(listing)
        refspecs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
        if head == "HEAD":
            refspecs.append("+HEAD:refs/detached")
        fetch = ("fetch", "--quiet", "--prune", "--update-shallow", "--no-write-fetch-head")
        if listing:
            await git("-C", path, *fetch, *source, *refspecs, remote=remote)
        if head == "HEAD":
            await git("-C", path, "update-ref", "--no-deref", "HEAD", "refs/detached")
        else:
            await git("-C", path, "symbolic-ref", "HEAD", head)
        fetched.write_text(digest)


def _default_head(listing: str) -> str:
    """The remote's default branch, or HEAD itself where that is on no branch."""
    rows = [line.partition("\t") for line in listing.splitlines()]
    if head := next((target for target, _, name in rows if name == "HEAD"), None):
        return head.removeprefix("ref: ") if head.startswith("ref: ") else "HEAD"
    # A bare repository's HEAD may name a branch that was never pushed.
    branches = [name for _, _, name in rows if name.startswith("refs/heads/")]
    return branches[0] if branches and "refs/heads/main" not in branches else "refs/heads/main"


def _clear_crash_leftovers(path: Path) -> None:
    """Only under the exclusive lock, which shows that no git is at work here."""
    if path.exists() and not (path / _LISTING).exists():
        shutil.rmtree(path)
    for leftover in [*path.rglob("*.lock"), *path.glob("objects/pack/tmp_*")]:
        leftover.unlink(missing_ok=True)


@contextlib.asynccontextmanager
async def _locked(path: Path, mode: Literal["--shared", "--exclusive"]) -> AsyncIterator[None]:
    """Holds across replicas that share the folder, and ends with its process."""
    with path.with_suffix(".flock").open("a") as file:
        # The lock stays with our open file. A program waits for it, so that no thread has to.
        descriptor = file.fileno()
        waiter = await asyncio.create_subprocess_exec(
            "flock", mode, f"--wait={limits.GIT_SECONDS}", str(descriptor), pass_fds=[descriptor]
        )
        if await waiter.wait():
            raise TryAgain("Another process keeps a repository's mirror locked.")
        yield
