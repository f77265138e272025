"""Shows an answer as it is written, where someone can see that."""

from datetime import timedelta

from summons_core.chat import handle
from summons_core.messages import Draft, live_subject
from summons_service.runtime import Runtime
from summons_store.runs import Run

_EVERY = timedelta(milliseconds=40)


def can_be_watched(run: Run) -> bool:
    """Streaming doubles the cost of a model call, and only our own pages can show it."""
    return run.address.platform == "web" and not run.side


class Drafts:
    def __init__(self, runtime: Runtime, run: Run) -> None:
        self._runtime = runtime
        self._run = run
        self._offset = 0
        self._unsent = ""
        self._next_at = runtime.clock.now()

    async def __call__(self, text: str | None) -> None:
        if text is None:
            return await self.withdraw()
        self._unsent += text
        if self._unsent and (now := self._runtime.clock.now()) >= self._next_at:
            self._next_at = now + _EVERY
            await self._send()
        return None

    async def withdraw(self) -> None:
        shown, self._offset, self._unsent = self._offset, 0, ""
        if shown:
            await self._send()

    async def _send(self) -> None:
        draft = Draft(handle(self._run.agent), self._offset, self._unsent)
        self._offset, self._unsent = self._offset + len(self._unsent), ""
        await self._runtime.bus.broadcast(live_subject(self._run.address), draft)
