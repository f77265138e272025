"""The chat commands. The parser, /help, Telegram's menu and the manual all follow this table."""

from typing import Literal, NamedTuple

# "admin" is an admin of any folder: the command itself checks the folder that it acts on.
Who = Literal["anyone", "admin", "operator"]


class Command(NamedTuple):
    name: str
    arguments: str  # <required> and [optional]
    help: str
    who: Who = "anyone"  # of those who may ask at all
    on_links: bool = False

    @property
    def usage(self) -> str:
        return f"{self.name} {self.arguments}".rstrip()

    @property
    def reaches_links(self) -> bool:
        """A visitor who has been made an admin can answer a held call's buttons."""
        return self.on_links or self.who == "admin"


class Typed(NamedTuple):
    command: Command
    arguments: str


_TABLE = (
    Command("/new", "[text]", "Start a new session, with an optional first message", on_links=True),
    Command("/stop", "", "Stop the work in this conversation", on_links=True),
    Command("/ping", "", "Show the agent and the session", on_links=True),
    Command("/chatid", "", "Show this chat's id and yours", on_links=True),
    Command("/help", "", "List what you may do here", on_links=True),
    Command("/approve", "<id> [note]", "Let a held call run", "admin"),
    Command("/reject", "<id> [note]", "Refuse a held call", "admin"),
    Command("/always", "<id> [note]", "Let a held call run, now and in future", "admin"),
    Command("/status", "", "Show counts for the whole instance", "operator"),
    Command("/root", "<text>", "Run one turn that passes every grant check", "operator"),
    Command(
        "/invite",
        "[N] [<days>d] | list | revoke <id>",
        "Make an invite link for N people",
        "operator",
    ),
    Command(
        "/gate",
        "[list] | add <spec> <N> | rm <spec> | enable <spec> | disable <spec>",
        "Manage who may join by asking",
        "operator",
    ),
)
COMMANDS = {command.name: command for command in _TABLE}


def parse(text: str) -> Typed | None:
    """The first word, in any case. An unknown /word is not a command."""
    first, *rest = text.split(maxsplit=1) or [""]
    command = COMMANDS.get(first.lower())
    return Typed(command, "".join(rest).rstrip()) if command else None
