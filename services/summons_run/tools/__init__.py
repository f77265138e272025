"""The tools. A new one is a function in a module here, and a line below."""

from typing import Any

from summons_run.tools import conversation, files, folders, shell
from summons_run.tools.tool import Tool

_ALL: tuple[Tool[Any], ...] = (
    conversation.reply,
    conversation.send_file,
    conversation.finish,
    shell.shell,
    files.read_file,
    files.write_file,
    files.edit_file,
    folders.delegate_group,
    folders.escalate_group,
    folders.register_group,
    folders.inject_message,
    folders.refresh_groups,
)

TOOLS = {tool.name: tool for tool in _ALL}
