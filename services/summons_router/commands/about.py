"""Commands that only tell."""

from summons_core.commands import COMMANDS
from summons_core.text import code, counted
from summons_router.case import Case
from summons_router.commands.order import Order, ranks_as
from summons_store import activity

_PINS = (
    "`@folder` or `#topic` alone: Pin this chat to an agent or a topic",
    "`@` or `#` alone: Clear that pin",
    "`@child text`: Send one message to a child agent",
)


async def chatid(case: Case, order: Order) -> None:
    say_ids(case, served=True)


def say_ids(case: Case, *, served: bool) -> None:
    message = case.message
    lines = [code(message.address.chat), f"You are {code(message.sender.id)}"]
    if not served:
        lines.append(f"To serve this chat, add {code(message.channel)} to its room's `channels`.")
    case.say("\n".join(lines))


async def ping(case: Case, order: Order) -> None:
    agent = order.scene.agent
    session = case.situation.session_of(agent, case.topic)
    now = await activity.of_runs(case.runtime.store)
    facts = [
        f"Pong from {code(agent)}",
        f"topic {code(case.topic)}" if case.topic else "",
        f"session {code(session[:8]) if session else 'none'}",
        counted(now.turns, "active turn"),
        counted(len(case.settings.config.agents), "agent"),
    ]
    case.say(" · ".join(filter(None, facts)))


async def status(case: Case, order: Order) -> None:
    config, store = case.settings.config, case.runtime.store
    now = await activity.of_runs(store)
    counts = {
        "Rooms": len(config.rooms),
        "Agents": len(config.agents),
        "Open runs": now.runs,
        "Active turns": now.turns,
        "Chats with errors": await activity.parked_chats(store),
        "Schedules": sum(bool(response.schedule) for response in config.responses.values()),
    }
    case.say("\n".join(f"{name}: {count}" for name, count in counts.items()))


async def help(case: Case, order: Order) -> None:
    on_link = order.scene.venue.is_link
    lines = [
        f"{code(command.usage)}: {command.help}"
        for command in COMMANDS.values()
        if ranks_as(case, command.who) and (command.reaches_links or not on_link)
    ]
    case.say("\n".join([*lines, *_PINS]))
