"""The one way to a tool: authorise, hold, run, record."""

from typing import Any

import msgspec
from msgspec import Struct
from pydantic_ai.tools import ToolDefinition

from summons_core import limits
from summons_core.errors import GiveUp, SummonsError
from summons_core.text import clip
from summons_policy.holds import is_held
from summons_run.cards import spelled_out
from summons_run.tools import TOOLS
from summons_run.tools.tool import Call, Tool
from summons_store import audit, holds, sessions
from summons_store.holds import Result

_UNKNOWN_OUTCOME = (
    "Outcome unknown: Summons was interrupted during this call, and has not repeated it. "
    "Check what it did before you run it again."
)
_NOTE_ROOM = 1000  # for what is said around a tool's own, already limited, output


class MustWait(Exception):
    """The call is allowed, and a hold matches it. Nothing has been done."""

    def __init__(self, tool: str, arguments: str, *, held_as: str = "") -> None:
        self.tool = tool
        self.arguments = arguments
        self.held_as = held_as  # an MCP client is repeating a call whose result it has not had


class _NotRun(Exception):
    def __init__(self, outcome: str, reason: str) -> None:
        self.outcome = outcome
        self.reason = reason


def definitions(call: Call) -> list[ToolDefinition]:
    """An agent sees only the tools that it may call."""
    granted = (tool for tool in TOOLS.values() if _is_granted(call, tool))
    return [tool.definition for tool in granted if not _obstacle(call, tool)]


async def use(
    call: Call, name: str, arguments: str, *, interrupted: bool = False, approved: bool = False
) -> Result:
    """What the agent is told. The caller commits `call.writes` and `call.outgoing`."""
    try:
        tool, parsed = _authorise(call, name, arguments)
        if not approved:
            await _check_holds(call, tool, parsed)
    except _NotRun as error:
        return record(call, name, error.outcome, f"Error: {error.reason}")
    if interrupted and not tool.repeatable:
        outcome, text = "unknown", _UNKNOWN_OUTCOME
    else:
        outcome, text = await _run(call, tool, parsed)
    if tool.changes_files:
        text += await _save_files(call)
    return record(call, name, outcome, text)


def record(call: Call, name: str, outcome: str, text: str) -> Result:
    runtime, known = call.desk.runtime, name if name in TOOLS else None
    call.outgoing.append(runtime.event("tool.called", run=call.run.id, tool=known, outcome=outcome))
    text = clip(runtime.settings.redact(text), limits.TOOL_OUTPUT_CHARACTERS + _NOTE_ROOM)
    return Result(text, failed=outcome != "done")


def _authorise(call: Call, name: str, arguments: str) -> tuple[Tool[Any], Struct]:
    if (tool := TOOLS.get(name)) is None:
        raise _NotRun("refused", f"there is no tool named {name}.")
    if not _is_granted(call, tool):
        raise _refuse(call, tool, call.run.agent)
    if obstacle := _obstacle(call, tool):
        raise _NotRun("refused", obstacle)
    try:
        parsed = msgspec.json.decode(arguments or "{}", type=tool.arguments, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _NotRun("failed", f"the arguments are wrong: {error}") from None
    folder = tool.names_folder and tool.names_folder(call, parsed)
    if folder and not call.may(name, folder):
        raise _refuse(call, tool, folder)
    return tool, parsed


def _is_granted(call: Call, tool: Tool[Any]) -> bool:
    if tool.names_folder:
        return call.may_somewhere(tool.name)
    return call.may(tool.name, call.run.agent, by_default=tool.granted_by_default)


def _obstacle(call: Call, tool: Tool[Any]) -> str | None:
    if tool.needs_sandbox and call.outside:
        return f"{tool.name} works in a run's sandbox, which is not served over MCP."
    return call.desk.office.no_sandbox if tool.needs_sandbox else None


def _refuse(call: Call, tool: Tool[Any], folder: str) -> _NotRun:
    run, now = call.run, call.desk.clock.now()
    actor, subject = f"agent:{run.agent}", f"{tool.name} on {folder}"
    call.writes.append(
        audit.record(now, actor, "tool", subject, refused="no-grant", chat=run.address.chat)
    )
    return _NotRun("refused", f"you hold no grant for {subject}.")


async def _check_holds(call: Call, tool: Tool[Any], parsed: Struct) -> None:
    runtime, run = call.desk.runtime, call.run
    if run.root or not is_held(runtime.settings.config.holds, tool.name, run.agent):
        return
    arguments = spelled_out(parsed)
    if len(arguments) > limits.HELD_ARGUMENT_CHARACTERS:
        most = f"{limits.HELD_ARGUMENT_CHARACTERS:,} characters"
        raise _NotRun("refused", f"an admin has to read this call, so it may take at most {most}.")
    if runtime.settings.redact(arguments) != arguments:
        raise _NotRun("refused", "an admin has to read this call, so it may hold no secret.")
    if call.outside and (
        id := await holds.uncollected(runtime.store, run.id, tool.name, arguments)
    ):
        raise MustWait(tool.name, arguments, held_as=id)
    if not await holds.is_always_approved(runtime.store, run.agent, tool.name, arguments):
        raise MustWait(tool.name, arguments)


async def _run(call: Call, tool: Tool[Any], arguments: Struct) -> tuple[str, str]:
    if not call.outside:
        call.desk.status.show(call.run, tool.activity)
    try:
        return "done", await tool.run(call, arguments)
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
