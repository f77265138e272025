"""Tools that speak in the run's own conversation."""

from pathlib import PurePosixPath

from msgspec import Struct

from summons_core import limits
from summons_core.chat import File
from summons_core.errors import GiveUp
from summons_run.posts import post
from summons_run.tools.tool import Call, tool


class Reply(Struct):
    text: str


@tool("Writing")
async def reply(call: Call, arguments: Reply) -> str:
    """Post a Markdown message now and go on working. Your final answer needs no tool."""
    if not arguments.text.strip():
        raise GiveUp("the text is empty.")
    call.outgoing.append(post(call.run, "answer", arguments.text))
    return "Posted."


class SendFile(Struct):
    path: str
    caption: str = ""


@tool("Sending a file", needs_sandbox=True)
async def send_file(call: Call, arguments: SendFile) -> str:
    """Post a file or an image from the sandbox."""
    data = await (await call.sandbox()).read(arguments.path)
    if not data:
        raise GiveUp("the file is empty, and chats refuse an empty file.")
    if call.desk.runtime.settings.redact.finds(data):
        raise GiveUp("the file holds one of Summons's secrets.")
    file = File(PurePosixPath(arguments.path).name, data)
    call.outgoing.append(post(call.run, "answer", arguments.caption.strip(), files=(file,)))
    return "Posted."


class Finish(Struct):
    summary: str


@tool("Finishing")
async def finish(call: Call, arguments: Finish) -> str:
    """End the run, with a sentence or two for its closing line."""
    call.summary = summary = arguments.summary.strip()
    if len(summary) > limits.SUMMARY_CHARACTERS or "\n" in summary:  # it is really the answer
        call.outgoing.append(post(call.run, "answer", summary))
        call.summary = ""
    return "Finished."
