"""The shell."""

from typing import Annotated

from msgspec import Meta, Struct

from summons_core import limits
from summons_run.tools.tool import Call, tool


class Shell(Struct):
    command: str
    timeout_seconds: Annotated[int, Meta(ge=1, le=limits.SHELL_SECONDS)] = 120


@tool("Running a command", repeatable=False, needs_sandbox=True, changes_files=True)
async def shell(call: Call, arguments: Shell) -> str:
    """Run a bash command in the sandbox. Each starts afresh in the work folder."""
    result = await (await call.sandbox()).run(arguments.command, arguments.timeout_seconds)
    if result.timed_out:
        return f"{result.output}\n[stopped after {arguments.timeout_seconds} seconds]"
    return f"{result.output}\n[exit code {result.exit_code}]"
