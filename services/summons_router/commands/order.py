"""What a command's handler is given, and how it objects."""

from dataclasses import dataclass

from summons_core.commands import Command, Who
from summons_core.text import code
from summons_router.admission import Admission
from summons_router.case import Case, Refused
from summons_router.scene import Scene


@dataclass(frozen=True, slots=True)
class Order:
    command: Command
    arguments: str
    scene: Scene  # `scene.agent` is the folder in which it was typed
    admission: Admission

    def misused(self, usage: str = "") -> Refused:
        """Raise this for wrong arguments. `usage` is for a form that the table does not spell."""
        return Refused("usage", f"Usage: {code(usage or self.command.usage)}")


def ranks_as(case: Case, who: Who) -> bool:
    grants, sender = case.settings.grants, case.message.sender.id
    if who == "operator":
        return grants.is_operator(sender)
    return who == "anyone" or grants.holds_somewhere(sender, "admin")


def above_sender(command: Command) -> Refused:
    rank = "an operator" if command.who == "operator" else "an admin of the folder"
    return Refused("above-sender", f"Only {rank} may use {code(command.name)}.")


def require_admin(case: Case, order: Order, folder: str) -> None:
    if not case.settings.grants.allows(case.message.sender.id, "admin", folder):
        raise above_sender(order.command)
