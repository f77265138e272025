"""What this process keeps at hand for runs. All of it is a cache of what Postgres holds."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

import structlog

from summons_core.messages import Message, Post
from summons_forge import Mirrors
from summons_run.history import History
from summons_run.models import Models
from summons_run.status import Status
from summons_run.workbench import Snapshot, Workbench, remove_folder
from summons_sandbox import why_unavailable
from summons_service.runtime import Runtime
from summons_store import runs, sessions
from summons_store.leases import Lease
from summons_store.runs import Run
from summons_store.store import Write

log = structlog.get_logger()


class Office:
    """What all runs share."""

    def __init__(self, runtime: Runtime, models: Models, no_sandbox: str | None) -> None:
        self.runtime = runtime
        self.models = models
        self.no_sandbox = no_sandbox  # the reason
        self.mirrors = Mirrors(runtime.deployment.data / "mirrors")
        self.workbenches = runtime.deployment.data / "work"

    @classmethod
    @asynccontextmanager
    async def open(cls, runtime: Runtime) -> AsyncIterator["Office"]:
        if no_sandbox := await why_unavailable():
            log.warning("The shell and file tools are off", reason=no_sandbox)
        async with Models.open(runtime.clock, runtime.settings.config) as models:
            yield cls(runtime, models, no_sandbox)

    async def discard_closed_workbenches(self) -> None:
        """A run may close on another replica, or just before a crash."""
        folders = {folder.name: folder for folder in self.workbenches.glob("*")}
        for name in folders.keys() - await runs.unclosed(self.runtime.store, list(folders)):
            await remove_folder(folders[name])


class Desk:
    """What one run has at hand. With no lease, it serves one call over MCP."""

    def __init__(self, office: Office, lease: Lease | None, run_id: str) -> None:
        self.office = office
        self.runtime = office.runtime
        self.clock = office.runtime.clock
        self.run_id = run_id
        self.status = Status(self.clock, self._send)
        # False after a crash or a failed commit: the next tool call may already have been made.
        self.in_step = False
        self.unsaved: Snapshot | None = None  # taken, and not yet committed
        self._lease = lease
        self._history: History | None = None
        self._workbench: Workbench | None = None
        self._repo_instructions: str | None = None

    async def commit(self, *writes: Write, send: Sequence[Message] = ()) -> None:
        await self.runtime.commit(self._lease, *writes, send=send)

    async def history(self, run: Run) -> History:
        if self._history is None or self._history.end != run.steps:
            self._history = await History.load(self.runtime.store, run)
        return self._history

    def workbench(self, run: Run) -> Workbench:
        if self._workbench is None:
            config = self.runtime.settings.config
            self._workbench = Workbench(
                self.office.workbenches / run.id,
                self.office.mirrors,
                {name: config.repos[name] for name in config.repos_of(run.target)},
                workspace=run.target in config.workspaces,
                branch=run.branch,
                saved=partial(sessions.snapshot, self.runtime.store, run.session, run.target),
            )
        return self._workbench

    async def repo_instructions(self, run: Run) -> str:
        """Read once, so that the model's prompt stays the same and can be cached."""
        if self._repo_instructions is None:
            self._repo_instructions = await self.workbench(run).instructions() if run.target else ""
        return self._repo_instructions

    async def leave(self, *, for_good: bool = False) -> None:
        await self.status.stop()
        if self._workbench:
            await (self._workbench.discard() if for_good else self._workbench.close())

    async def _send(self, post: Post) -> None:
        await self.commit(send=[post])
