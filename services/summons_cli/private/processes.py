"""Finding the servers' programs, starting them, and ending what an earlier start left behind."""

import asyncio
import os
import shutil
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from summons_core.errors import FixSetup

POLL_SECONDS = 0.003


def find_program(name: str, folders: Sequence[str], *, package: str) -> Path:
    found = shutil.which(name, path=os.pathsep.join(folders))
    if found is None:
        raise FixSetup(f"{name} is not installed: run `sudo apt-get install {package}`.")
    return Path(found).resolve()


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str | Path]
    log: Path
    cwd: Path = Path("/")
    pass_fds: Sequence[int] = ()
    run_as: tuple[int, int] | None = None

    async def start(self) -> asyncio.subprocess.Process:
        """Start it out of reach of the terminal's Ctrl-C, to be interrupted if we are killed."""
        setpriv = find_program("setpriv", os.get_exec_path(), package="util-linux")
        options = ["--pdeathsig=INT"]
        if self.run_as:
            uid, gid = self.run_as
            options += [f"--reuid={uid}", f"--regid={gid}", "--clear-groups"]
        with suppress(FileNotFoundError):
            self.log.replace(self.log.with_suffix(".log.old"))
        with self.log.open("ab") as log:
            return await asyncio.create_subprocess_exec(
                setpriv,
                *options,
                *self.arguments,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.cwd,
                env={"LC_ALL": "C"},
                pass_fds=self.pass_fds,
                start_new_session=True,
            )

    def failure(self) -> FixSetup:
        last_words = " ".join(self.log.read_text(errors="replace").splitlines()[-3:])
        return FixSetup(f"{Path(self.arguments[0]).name} failed (see {self.log}): {last_words}")


def mark_of(data: Path) -> str:
    """A name for this folder's servers to carry in their command lines.

    Unlike a pid it never points at a stranger, and unlike a working directory it can be read
    across users, which root in a container has no capability for.
    """
    folder = data.stat()
    return f"summons-{folder.st_dev:016x}{folder.st_ino:016x}"


async def kill_marked(program: str, mark: str) -> None:
    """Return once no process of this program with this mark can write any more."""
    while marked := [entry for entry in Path("/proc").glob("[0-9]*") if _is(entry, program, mark)]:
        for entry in marked:
            with suppress(ProcessLookupError):
                os.kill(int(entry.name), signal.SIGKILL)
        while not all(map(_has_ended, marked)):
            await asyncio.sleep(POLL_SECONDS)


def _is(process: Path, program: str, mark: str) -> bool:
    try:
        return (process / "comm").read_bytes() == f"{program}\n".encode() and (
            mark.encode() in (process / "cmdline").read_bytes()
        )
    except OSError:
        return False


def _has_ended(process: Path) -> bool:
    try:
        status = (process / "status").read_bytes()
    except OSError:
        return True
    # A process shows as a zombie as soon as its first thread is gone.
    return b"State:\tZ" in status and b"Threads:\t1\n" in status
