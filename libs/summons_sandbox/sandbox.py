"""Commands and files in a sandbox. Nothing here opens a path that the agent chose."""

import asyncio
import socket
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from summons_core import limits
from summons_core.errors import GiveUp, SummonsError
from summons_sandbox.bubblewrap import Bubblewrap
from summons_sandbox.profile import INTERPRETER

# How long past a command's own time the helper may take to reply before it counts as dead.
_GRACE_SECONDS = 10
_CUT = "\n[... the middle of the output is left out ...]\n"

_READ = """
[ -e "$1" ] || { echo "there is no such file" >&2; exit 1; }
[ -f "$1" ] || { echo "it is not a regular file" >&2; exit 1; }
exec head -c "$2" < "$1"
"""
# Written beside the file and renamed, so that a crash leaves the old content or the new.
_WRITE = """
set -e
file=$(realpath -m -- "$1")
draft="${file%/*}/.summons-draft-$$"
[ ! -e "$file" ] || [ -f "$file" ] || { echo "it is not a regular file" >&2; exit 1; }
[ ! -e "$file" ] || [ -w "$file" ] || { echo "it is read-only" >&2; exit 1; }
mkdir -p "${file%/*}/"
trap '[ ! -e "$draft" ] || rm "$draft"' EXIT
cat > "$draft"
[ ! -e "$file" ] || chmod --reference="$file" "$draft"
mv -T "$draft" "$file"
"""


@dataclass(frozen=True, slots=True)
class Completed:
    exit_code: int
    output: str
    timed_out: bool


@dataclass(frozen=True, slots=True)
class _Reply:
    exit_code: int
    timed_out: bool
    stdout: bytes
    stderr: bytes


class Sandbox:
    """Starts on first use, and again after it has died or been closed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._running: Bubblewrap | None = None
        self._changing = asyncio.Lock()

    async def run(self, command: str, seconds: float) -> Completed:
        """Runs bash in the work folder. What it leaves in the background lives until `close`."""
        most = limits.TOOL_OUTPUT_CHARACTERS
        reply = await self._call(["bash", "-c", "--", command], b"", seconds, 4 * most, merge=True)
        output = reply.stdout.decode(errors="replace")
        if len(output) > most:
            half = (most - len(_CUT)) // 2
            output = output[:half] + _CUT + output[-half:]
        return Completed(reply.exit_code, output, reply.timed_out)

    async def read(self, path: str) -> bytes:
        argv = ["sh", "-c", _READ, "read", path, str(limits.FILE_BYTES + 1)]
        failure = f"Cannot read {path}"
        return await self._output(argv, b"", limits.FILE_SECONDS, limits.FILE_BYTES, failure)

    async def write(self, path: str, data: bytes) -> None:
        failure = f"Cannot write {path}"
        if len(data) > limits.FILE_BYTES:
            raise GiveUp(_too_large(failure, limits.FILE_BYTES))
        argv = ["sh", "-c", _WRITE, "write", path]
        await self._output(argv, data, limits.FILE_SECONDS, limits.KIB, failure)

    async def python(
        self, source: str, data: bytes, *, seconds: float, most_bytes: int, failure: str
    ) -> bytes:
        """What a program of ours prints, given `data`. If it fails, `failure` opens the error."""
        argv = [INTERPRETER, "-IS", "-c", source]
        return await self._output(argv, data, seconds, most_bytes, failure)

    async def close(self) -> None:
        async with self._changing:
            await self._stop()

    async def _output(
        self, argv: Sequence[str], data: bytes, seconds: float, most_bytes: int, failure: str
    ) -> bytes:
        reply = await self._call(argv, data, seconds, most_bytes // 2 + 1, merge=False)
        if reply.timed_out:
            raise GiveUp(f"{failure}: it took more than {seconds:g} seconds.")
        if len(reply.stdout) > most_bytes:
            raise GiveUp(_too_large(failure, most_bytes))
        if reply.exit_code:
            said = reply.stderr[-limits.KIB :].decode(errors="replace").strip().rpartition("\n")[2]
            raise GiveUp(f"{failure}: {said or 'it was interrupted'}.")
        return reply.stdout

    async def _call(
        self, argv: Sequence[str], data: bytes, seconds: float, keep: int, *, merge: bool
    ) -> _Reply:
        """Of each output, the first and the last `keep` bytes come back."""
        _check(argv)
        request = {
            "argv": argv,
            "input": len(data),
            "seconds": seconds,
            "keep": keep,
            "merge": merge,
        }
        running, call = await self._connect()
        reader, writer = await asyncio.open_unix_connection(sock=call)
        try:
            async with asyncio.timeout(seconds + _GRACE_SECONDS):
                writer.writelines([msgspec.json.encode(request), b"\n", data])
                return await _receive(reader, keep)
        except (OSError, EOFError, ValueError, msgspec.DecodeError):
            async with self._changing:
                if self._running is running:
                    await self._stop()
            raise GiveUp(
                "The sandbox died, so the outcome is unknown. The next call starts it again, "
                "with the work folder but without background processes or /tmp."
            ) from None
        finally:
            writer.transport.abort()

    async def _connect(self) -> tuple[Bubblewrap, socket.socket]:
        async with self._changing:
            while not (self._running and (call := self._running.connect())):
                await self._stop()
                self._running = await Bubblewrap.start(self._folder.absolute())
            return self._running, call

    async def _stop(self) -> None:
        running, self._running = self._running, None
        if running:
            await running.stop()


async def why_unavailable() -> str | None:
    """None if a sandbox works on this machine, else a line that says how to make it."""
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(Path(folder))
        try:
            await sandbox.run("true", limits.FILE_SECONDS)
        except SummonsError as error:
            return str(error)
        finally:
            await sandbox.close()
    return None


async def _receive(reader: asyncio.StreamReader, keep: int) -> _Reply:
    # The helper is within the agent's reach, so its reply is checked like any other input.
    header = msgspec.json.decode(await reader.readline(), type=tuple[int, bool, int, int])
    exit_code, timed_out, out, err = header
    if max(out, err) > 2 * keep:
        raise ValueError("more output than was asked for")
    return _Reply(
        exit_code, timed_out, await reader.readexactly(out), await reader.readexactly(err)
    )


def _check(argv: Sequence[str]) -> None:
    for argument in argv:
        if "\0" in argument:
            raise GiveUp("A command or path cannot contain a NUL character.")
        if len(argument.encode()) > limits.COMMAND_BYTES:
            raise GiveUp(
                f"A command or path can be at most {limits.COMMAND_BYTES:,} bytes long: "
                "write long text to a file first."
            )


def _too_large(failure: str, most_bytes: int) -> str:
    return f"{failure}: it is larger than the limit of {most_bytes:,} bytes."
