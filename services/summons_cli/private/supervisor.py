"""Keeps one server running at one address."""

import asyncio
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import structlog

from summons_cli.private.folder import ServerName, announce, pid_file, write_private
from summons_cli.private.processes import POLL_SECONDS, Command, kill_marked

FIRST_BACKOFF_SECONDS = 0.05
LONGEST_BACKOFF_SECONDS = 5
STOP_SECONDS = 10

log = structlog.get_logger()


@dataclass
class Server:
    name: ServerName
    data: Path
    mark: str
    url: str
    command: Command
    is_ready: Callable[[], Awaitable[bool]]
    lock_files: Sequence[Path] = ()
    _process: asyncio.subprocess.Process | None = None

    @asynccontextmanager
    async def supervised(self) -> AsyncIterator[None]:
        try:
            process = await self._start()
            # Being killed while starting says nothing about the set-up.
            while process.returncode == -signal.SIGKILL:
                process = await self._start()
            if process.returncode is not None:
                raise self.command.failure()
            watcher = asyncio.create_task(self._restart_forever(process))
            try:
                with announce(self.data, self.name, self.url):
                    yield
            finally:
                watcher.cancel()
                await asyncio.wait([watcher])
        finally:
            await self._stop()

    async def _start(self) -> asyncio.subprocess.Process:
        """Return the new process once it accepts connections or has ended."""
        await self._kill_leftovers()
        # Only now is it safe to remove them; left in place, a reused pid would block the start.
        for path in self.lock_files:
            path.unlink(missing_ok=True)
        process = self._process = await self.command.start()
        write_private(pid_file(self.data, self.name), str(process.pid), durable=False)
        while process.returncode is None and not await self.is_ready():
            await asyncio.sleep(POLL_SECONDS)
        return process

    async def _restart_forever(self, process: asyncio.subprocess.Process) -> None:
        backoff = FIRST_BACKOFF_SECONDS
        while True:
            since = time.monotonic()
            status = await process.wait()
            if time.monotonic() - since > LONGEST_BACKOFF_SECONDS:
                backoff = FIRST_BACKOFF_SECONDS
            log.warning(
                "server ended, restarting",
                server=self.name,
                status=status,
                log=str(self.command.log),
            )
            await asyncio.sleep(backoff)
            backoff = min(backoff * 2, LONGEST_BACKOFF_SECONDS)
            try:
                process = await self._start()
            except Exception:
                log.exception("server could not be started", server=self.name)

    async def _stop(self) -> None:
        if self._process is None:
            return
        # Both servers take SIGINT to mean: drop the clients, flush, and exit.
        with suppress(ProcessLookupError, TimeoutError):
            self._process.send_signal(signal.SIGINT)
            await asyncio.wait_for(self._process.wait(), STOP_SECONDS)
        await self._kill_leftovers()
        await self._process.wait()

    async def _kill_leftovers(self) -> None:
        await kill_marked(Path(self.command.arguments[0]).name, self.mark)
