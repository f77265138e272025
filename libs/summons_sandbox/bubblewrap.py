"""The life of one bubblewrap process."""

import asyncio
import contextlib
import json
import os
import signal
import socket
from dataclasses import dataclass
from pathlib import Path

from summons_core.errors import FixSetup
from summons_sandbox import profile

_START_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Bubblewrap:
    _process: asyncio.subprocess.Process
    _control: socket.socket
    _init: int  # A pidfd of the sandbox's first process, which ends after all the others.

    @classmethod
    async def start(cls, folder: Path) -> "Bubblewrap":
        await asyncio.to_thread(_prepare, folder)
        with contextlib.ExitStack() as on_failure:
            control, inner = socket.socketpair(type=socket.SOCK_SEQPACKET)
            on_failure.enter_context(control).setblocking(False)
            with inner:
                process = await _launch(folder, inner)
            on_failure.callback(_kill, process)
            assert process.stdout and process.stderr
            try:
                async with asyncio.timeout(_START_SECONDS):
                    if not await asyncio.get_running_loop().sock_recv(control, 16):
                        raise FixSetup(_explain((await process.communicate())[1]))
                    info = json.loads(await process.stdout.readuntil(b"}"))
            except TimeoutError:
                raise FixSetup("The sandbox hangs at start: check the machine's load.") from None
            started = cls(process, control, os.pidfd_open(info["child-pid"]))
            on_failure.pop_all()
            return started

    def connect(self) -> socket.socket | None:
        """A socket for one call to the helper, or None if the helper has gone."""
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                socket.send_fds(self._control, [b"."], [theirs.fileno()])
            except (ConnectionError, BlockingIOError):
                ours.close()
                return None
        return ours

    async def stop(self) -> None:
        """Returns when no process of the sandbox is left."""
        loop, ended = asyncio.get_running_loop(), asyncio.Event()
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._init, signal.SIGKILL)
        loop.add_reader(self._init, ended.set)
        try:
            await ended.wait()
        finally:
            loop.remove_reader(self._init)
            os.close(self._init)
            self._control.close()
        await self._process.communicate()


def _prepare(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if os.geteuid() == 0 and folder.stat().st_uid != profile.NOBODY:
        # The folder itself goes last, so that its owner shows that the rest is done.
        for _, folders, files, parent in os.fwalk(folder):
            for name in folders + files:
                os.chown(name, profile.NOBODY, profile.NOBODY, dir_fd=parent, follow_symlinks=False)
        os.chown(folder, profile.NOBODY, profile.NOBODY)
    folder.chmod(0o700)


async def _launch(folder: Path, control: socket.socket) -> asyncio.subprocess.Process:
    descriptors: list[int] = []

    def descriptor_of(text: str) -> int:
        descriptors.append(os.memfd_create("file"))
        os.pwrite(descriptors[-1], text.encode(), 0)
        return descriptors[-1]

    try:
        # --die-with-parent follows the spawning thread, so this must be the event loop's.
        return await asyncio.create_subprocess_exec(
            *profile.command_line(folder, descriptor_of),
            stdin=control.fileno(),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            pass_fds=descriptors,
            env={},  # --clearenv leaves the launcher's own readable in /proc/1/environ.
            cwd="/",
            start_new_session=True,
        )
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def _kill(process: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        process.kill()


def _explain(stderr: bytes) -> str:
    said = stderr.decode(errors="replace").strip().rpartition("\n")[2]
    if "Unknown option" in said:
        fix = "install bubblewrap 0.8 or later"
    elif said.startswith(("unshare:", "setpriv:")):
        fix = "run Summons as an ordinary user"
    else:
        fix = "allow unprivileged user namespaces, as docs/sandbox.md describes"
    return f"The sandbox cannot start ({said}): {fix}."
