"""Builds a run's work folder, or recognises the one that a crash left."""

import asyncio
import hashlib
import re
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from summons_core import limits
from summons_core.errors import FixSetup, GiveUp
from summons_core.resources import Repo
from summons_forge import Mirror, Mirrors
from summons_sandbox import Sandbox

_INSIDE = Path(__file__).with_name("inside.py").read_text()
_VERSION = 1
_CANNOT_RESTORE = "Cannot restore this session's files (/new starts without them)"


@dataclass(frozen=True, slots=True)
class Snapshot:
    data: bytes
    changed: tuple[str, ...]


class _Header(msgspec.Struct, frozen=True):
    """The first line of a snapshot. The rest is only ever read inside the sandbox."""

    version: int
    build: str
    fingerprint: str
    changed: tuple[str, ...]


class _Restored(msgspec.Struct, frozen=True):
    bases: dict[str, str | None]
    fingerprint: str


class _Build(msgspec.Struct, frozen=True):
    """How the work folder came to be. Written once it is complete, out of the agent's sight."""

    id: str
    boot: str  # After a power cut the folder may lack writes that a snapshot has.
    source: str  # The digest of the snapshot that it started from.
    restored: _Restored


class Workbench:
    """The agent's files are in `folder`/work, and the record of their build lies beside them."""

    def __init__(
        self,
        folder: Path,
        mirrors: Mirrors,
        repos: dict[str, Repo],
        *,
        workspace: bool,
        branch: str | None,
        saved: Callable[[], Awaitable[bytes | None]],
    ) -> None:
        self._folder, self._work, self._record = folder, folder / "work", folder / "build.json"
        self._mirrors, self._repos, self._branch, self._saved = mirrors, repos, branch, saved
        self._workspace = workspace
        self._sandbox = Sandbox(self._work)
        self._build: _Build | None = None
        self._fingerprint = ""
        self._busy = asyncio.Lock()

    async def instructions(self) -> str:
        """The repositories' AGENTS.md, without checking anything out."""
        sections = []
        for place, mirror in (await self._fetch()).items():
            data = await mirror.read(self._branch, "AGENTS.md", limits.AGENTS_FILE_BYTES)
            if text := data.decode("utf-8-sig", errors="ignore").strip():
                sections.append(f"# {place}\n\n{text}" if self._workspace else text)
        return "\n\n".join(sections)

    async def sandbox(self) -> Sandbox:
        async with self._busy:
            if self._build is None:
                saved = await self._saved() or b""
                self._build = self._reuse(saved) or await self._rebuild(saved)
        return self._sandbox

    async def snapshot(self) -> Snapshot | None:
        """The work so far, or None if it is as it was at the last snapshot."""
        async with self._busy:
            if self._build is None:
                return None
            request = {
                "action": "save",
                "header": {"version": _VERSION, "build": self._build.id},
                "bases": self._build.restored.bases,
                "unless": self._fingerprint,
                "most_bytes": limits.SNAPSHOT_BYTES,
            }
            failure = "Cannot save the work folder, so a restart would lose the latest changes"
            data = await self._inside(request, b"", failure)
            if not data:
                return None
            header = _header(data, failure)
            self._fingerprint = header.fingerprint
            return Snapshot(data, header.changed)

    async def close(self) -> None:
        await self._sandbox.close()

    async def discard(self) -> None:
        await self.close()
        self._build = None
        self._record.unlink(missing_ok=True)
        await remove_folder(self._folder)

    def _reuse(self, saved: bytes) -> _Build | None:
        """The folder on disk, if it holds all that `saved` does."""
        try:
            build = msgspec.json.decode(self._record.read_bytes(), type=_Build)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        same_places = build.restored.bases.keys() == self._places().keys()
        if build.boot != _boot() or not same_places or not self._work.exists():
            return None
        if build.source == _digest(saved):
            self._fingerprint = build.restored.fingerprint
        elif saved and (header := _header(saved, _CANNOT_RESTORE)).build == build.id:
            self._fingerprint = header.fingerprint
        else:
            return None
        return build

    async def _rebuild(self, saved: bytes) -> _Build:
        if saved:
            _header(saved, _CANNOT_RESTORE)
        mirrors = await self._fetch()
        await self.discard()
        self._folder.mkdir(mode=0o700, parents=True)
        tips = {
            place: await mirror.check_out(self._branch, self._work / place)
            for place, mirror in mirrors.items()
        }
        # From here on the folder is the agent's, and git only runs on it inside the sandbox.
        reply = await self._inside({"action": "restore", "bases": tips}, saved, _CANNOT_RESTORE)
        restored = msgspec.json.decode(reply, type=_Restored)
        build = _Build(uuid.uuid4().hex, _boot(), _digest(saved), restored)
        self._record.write_bytes(msgspec.json.encode(build))
        self._fingerprint = restored.fingerprint
        return build

    def _places(self) -> dict[str, Repo]:
        """Each repository by its path in the work folder."""
        if not self._workspace:
            return {".": next(iter(self._repos.values()))} if self._repos else {}
        for name in self._repos:
            if not re.fullmatch(r"\w[^/]*", name):
                raise FixSetup(f"The repository {name!r} needs a name that a folder can have.")
        return self._repos

    async def _fetch(self) -> dict[str, Mirror]:
        places = self._places()
        mirrors = await asyncio.gather(*map(self._mirrors.fetch, places.values()))
        return dict(zip(places, mirrors, strict=True))

    async def _inside(self, request: dict[str, object], data: bytes, failure: str) -> bytes:
        return await self._sandbox.python(
            _INSIDE,
            msgspec.json.encode(request) + b"\n" + data,
            seconds=limits.SNAPSHOT_SECONDS,
            most_bytes=limits.SNAPSHOT_BYTES,
            failure=failure,
        )


async def remove_folder(folder: Path) -> None:
    if folder.exists():
        # Unlike shutil.rmtree, these cope with any mode and any depth.
        script = 'rm -rf -- "$0" 2>/dev/null || { chmod -R u+rwx -- "$0"; rm -rf -- "$0"; }'
        remover = await asyncio.create_subprocess_exec("sh", "-c", script, folder)
        if await remover.wait():
            raise FixSetup(f"Cannot remove {folder}: check its owner and its disk.")


def _header(data: bytes, failure: str) -> _Header:
    try:
        header = msgspec.json.decode(data[: data.index(b"\n")], type=_Header)
    except (ValueError, msgspec.DecodeError):
        raise GiveUp(f"{failure}: the snapshot is damaged.") from None
    if header.version != _VERSION:
        raise GiveUp(f"{failure}: the snapshot is from a newer version of Summons.")
    return header


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text()
