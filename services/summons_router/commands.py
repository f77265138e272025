"""Step 3: commands."""

from summons_core.messages import Inbound
from summons_core.text import code
from summons_router.case import Case, Decision


def is_chatid(message: Inbound) -> bool:
    typed = message.verb in ("mention", "message") and not message.sender.bot
    return typed and message.text.lower().split(maxsplit=1)[:1] == ["/chatid"]


def chatid(case: Case, *, served: bool) -> Decision:
    message = case.message
    lines = [code(message.address.chat), f"You are {code(message.sender.id)}"]
    if not served:
        lines.append(f"To serve this chat, add {code(message.channel)} to its room's `channels`.")
    case.say("\n".join(lines))
    return Decision("command", "/chatid")
