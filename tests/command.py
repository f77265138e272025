"""The installed `summons` command, in processes of its own."""

import asyncio
import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import aiohttp

from summons_cli.private import server_pid
from tests.instance import until

SUMMONS = Path(sys.executable).with_name("summons")


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def _environment(variables):
    """No provider's key is inherited, so nothing can be dialled by mistake."""
    return {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", **variables}


async def run(folder, *arguments, stdin="", **variables):
    """Its exit status, and all that it printed."""
    process = await asyncio.create_subprocess_exec(
        SUMMONS,
        *arguments,
        cwd=folder,
        env=_environment(variables),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output, _ = await process.communicate(stdin.encode())
    return process.returncode, output.decode()


class Daemon:
    """`summons up` or `summons serve`, which can be killed and started again."""

    def __init__(self, folder, *arguments, **variables):
        address = free_address()
        self.url = f"http://{address}"
        self.process = None
        self.data = folder / "data"
        self._folder = folder
        self._arguments = [*arguments, "--listen", address]
        self._variables = variables
        self._log = folder / f"{address}.log"

    @property
    def output(self):
        return self._log.read_text()

    async def __aenter__(self):
        return await self.start()

    async def __aexit__(self, *_):
        await self.stop()
        print(self.output[-20_000:])

    async def start(self, *, ready=True):
        with self._log.open("a") as log:
            self.process = await asyncio.create_subprocess_exec(
                SUMMONS,
                *self._arguments,
                cwd=self._folder,
                env=_environment(self._variables),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        if ready:
            await until(self.is_ready)
        return self

    async def is_ready(self):
        assert self.process.returncode is None, self.output
        with suppress(aiohttp.ClientError):
            async with aiohttp.request("GET", f"{self.url}/readyz") as response:
                return response.ok

    async def stop(self):
        with suppress(ProcessLookupError):
            self.process.terminate()
        return await self.process.wait()

    def signal_server(self, name, number):
        """One of its private servers, with the processes that this has started."""
        for pid in _tree(server_pid(self.data, name)):
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    async def kill(self, *, with_descendants=False):
        pids = _tree(self.process.pid) if with_descendants else [self.process.pid]
        for number in (signal.SIGSTOP, signal.SIGKILL):  # so that none sees another die
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)
        await self.process.wait()


def _tree(pid):
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
    tree = [pid]
    for member in tree:
        tree += [child for child, parent in parents.items() if parent == member]
    return tree
