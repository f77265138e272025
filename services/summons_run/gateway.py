"""The one way to a tool: authorise, run, record."""

from typing import Any

import msgspec
from pydantic_ai.tools import ToolDefinition

from summons_core import limits
from summons_core.errors import GiveUp, SummonsError
from summons_core.text import clip
from summons_run.desk import Desk
from summons_run.tools import TOOLS
from summons_run.tools.tool import Call, Tool
from summons_store import sessions
from summons_store.runs import Run

_UNKNOWN_OUTCOME = (
    "Outcome unknown: Summons was interrupted during this call, and has not repeated it. "
    "Check what it did before you run it again."
)
_NOTE_ROOM = 1000  # for what is said around a tool's own, already limited, output


def definitions(desk: Desk, run: Run) -> list[ToolDefinition]:
    """An agent sees only the tools that it may call."""
    return [tool.definition for tool in TOOLS.values() if not _refusal(desk, run, tool)]


async def use(call: Call, name: str, arguments: str, *, interrupted: bool = False) -> str:
    """What the agent is told. The caller commits `call.writes` and `call.outgoing`."""
    desk, run, tool = call.desk, call.run, TOOLS.get(name)
    if tool is None:
        outcome, text = "refused", f"Error: there is no tool named {name}."
    elif refusal := _refusal(desk, run, tool):
        outcome, text = "refused", f"Error: {refusal}"
    else:
        if interrupted and not tool.repeatable:
            outcome, text = "unknown", _UNKNOWN_OUTCOME
        else:
            outcome, text = await _run(call, tool, arguments)
        if tool.changes_files:
            text += await _save_files(call)
    known = name if tool else None
    call.outgoing.append(desk.runtime.event("tool.called", run=run.id, tool=known, outcome=outcome))
    return clip(desk.runtime.settings.redact(text), limits.TOOL_OUTPUT_CHARACTERS + _NOTE_ROOM)


def _refusal(desk: Desk, run: Run, tool: Tool[Any]) -> str | None:
    if not desk.runtime.settings.grants.allows(
        f"agent:{run.agent}", f"tool:{tool.name}", run.agent, by_default=tool.granted_by_default
    ):
        return f"you hold no grant for {tool.name}."
    return desk.office.no_sandbox if tool.needs_sandbox else None


async def _run(call: Call, tool: Tool[Any], arguments: str) -> tuple[str, str]:
    try:
        parsed = msgspec.json.decode(arguments or "{}", type=tool.arguments, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        return "failed", f"Error: the arguments are wrong: {error}"
    call.desk.status.show(call.run, tool.activity)
    try:
        return "done", await tool.run(call, parsed)
    except SummonsError as error:
        return "failed", f"Error: {error}"


async def _save_files(call: Call) -> str:
    desk, run = call.desk, call.run
    try:
        snapshot = desk.unsaved = await desk.workbench(run).snapshot() or desk.unsaved
    except GiveUp as error:
        return f"\nWarning: {error}"
    if snapshot:
        save = sessions.save_snapshot(run.session, run.target, snapshot.data, snapshot.changed)
        call.writes.append(save)
    return ""
