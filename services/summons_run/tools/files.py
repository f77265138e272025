"""Reading and changing files in the sandbox."""

from typing import Annotated

from msgspec import Meta, Struct

from summons_core import limits
from summons_core.errors import GiveUp
from summons_run.tools.tool import Call, tool


class ReadFile(Struct):
    path: str
    first_line: Annotated[int, Meta(ge=1)] = 1


@tool("Reading files", needs_sandbox=True)
async def read_file(call: Call, arguments: ReadFile) -> str:
    """Read a text file. A long one comes a stretch at a time."""
    data = await (await call.sandbox()).read(arguments.path)
    if b"\0" in data:
        raise GiveUp("that is not a text file.")
    # Before it is cut, so that no part of a secret is left at the edge.
    whole = call.desk.runtime.settings.redact(data.decode(errors="replace"))
    *skipped, text = whole.split("\n", min(arguments.first_line - 1, len(whole)))
    if len(skipped) < arguments.first_line - 1 or not text:
        return "[there is nothing there]"
    if len(text) <= limits.TOOL_OUTPUT_CHARACTERS:
        return text
    head = text[: limits.TOOL_OUTPUT_CHARACTERS]
    shown = head.rpartition("\n")[0] or head
    next_line = arguments.first_line + shown.count("\n") + 1
    return f"{shown}\n[cut here; read on with first_line={next_line}]"


class WriteFile(Struct):
    path: str
    content: str


@tool("Editing files", needs_sandbox=True, changes_files=True)
async def write_file(call: Call, arguments: WriteFile) -> str:
    """Create or replace a file."""
    await (await call.sandbox()).write(arguments.path, arguments.content.encode())
    return "Written."


class EditFile(Struct):
    path: str
    old_text: Annotated[str, Meta(min_length=1)]
    new_text: str


@tool("Editing files", repeatable=False, needs_sandbox=True, changes_files=True)
async def edit_file(call: Call, arguments: EditFile) -> str:
    """Replace text that occurs exactly once in a file."""
    sandbox = await call.sandbox()
    data, old = await sandbox.read(arguments.path), arguments.old_text.encode()
    if (found := data.count(old)) != 1:
        raise GiveUp(f"old_text occurs {found} times; it must occur exactly once.")
    await sandbox.write(arguments.path, data.replace(old, arguments.new_text.encode()))
    return "Edited."
