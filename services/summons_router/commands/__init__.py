"""Step 3: commands. Each is a row in summons_core.commands, a function, and a line below."""

from collections.abc import Awaitable, Callable

from summons_core.commands import Command, Typed, parse
from summons_core.messages import Inbound
from summons_core.text import code
from summons_router.admission import admit
from summons_router.case import Case, Decision, Refused
from summons_router.commands import about, approvals, onboarding, running
from summons_router.commands.order import Order, above_sender, ranks_as
from summons_router.scene import Scene
from summons_store import audit

# It answers with `case.say`, or raises Refused. It returns a Decision only if it started a run.
Handler = Callable[[Case, Order], Awaitable[Decision | None]]

HANDLERS: dict[str, Handler] = {
    "/new": running.new,
    "/stop": running.stop,
    "/root": running.root,
    "/approve": approvals.approve,
    "/reject": approvals.reject,
    "/always": approvals.always,
    "/ping": about.ping,
    "/chatid": about.chatid,
    "/help": about.help,
    "/status": about.status,
    "/invite": onboarding.invite,
    "/gate": onboarding.gate,
}


def read(message: Inbound) -> Typed | None:
    """Only what a person typed or pressed can be a command."""
    by_person = message.is_typed or (message.verb == "button" and not message.sender.bot)
    return parse(message.text) if by_person else None


async def obey(case: Case, scene: Scene, typed: Typed) -> Decision:
    """Every refusal is audited here, a handler's too."""
    name, message = typed.command.name, case.message
    try:
        decision = await _obey(case, scene, typed)
    except Refused as refusal:
        actor, chat = message.sender.id, message.address.chat
        record = audit.record(case.now, actor, "command", name, refused=refusal.rule, chat=chat)
        case.writes.append(record)
        raise
    return decision._replace(rule=name) if decision else Decision("command", name)


async def _obey(case: Case, scene: Scene, typed: Typed) -> Decision | None:
    command, arguments = typed
    admission = await admit(case, scene.venue, _agent_concerned(case, scene, command))
    order = Order(command, arguments, scene, admission)
    if scene.venue.is_link and not command.reaches_links:
        raise Refused("not-on-links", f"{code(command.name)} does not work on a chat link.")
    if not ranks_as(case, command.who):
        raise above_sender(command)
    missing = command.arguments.startswith("<") and not arguments
    if missing or (arguments and not command.arguments):
        raise order.misused()
    return await HANDLERS[command.name](case, order)


def _agent_concerned(case: Case, scene: Scene, command: Command) -> str:
    """An admin of any agent at work here may decide on its calls, whoever owns the conversation."""
    if command.who == "admin":
        for run in case.situation.open_runs:
            if case.settings.grants.allows(case.message.sender.id, "admin", run.agent):
                return run.agent
    return scene.agent
