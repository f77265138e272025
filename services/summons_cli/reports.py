"""Commands that look into a running instance."""

from nats.aio.msg import Msg

from summons_adapter.inlet import UNREADABLE
from summons_bus.bus import Envelope
from summons_cli import terminal
from summons_core.errors import FixSetup
from summons_core.tasks import forever
from summons_service.runtime import Runtime
from summons_store import messages, parking

_RULES = {
    "not-served": "the chat is not in its room's channels",
    "not-allowed": "the sender is not in allow, or allow is everyone and the chat is not private",
    "invite-rate": "the sender has tried too many invite codes",
    "gate-rate": "the sender has asked for their place at a gate too often",
    "no-room": "an invite is made in a room, whose bot it names",
    "denied": "a grant denies the sender",
    "other-agent": "another agent's run is open",
    "owner-repo": "the owner holds no repo: grant",
    "asker-repo": "the sender holds no repo: grant, or is denied it",
    "public-chat": "the chat is public and the code is not",
    "runs-per-hour": "runs_per_hour is reached",
    "above-sender": "the command needs an admin of the folder, or an operator",
    "not-on-links": "chat links do not take that command",
    "unknown-call": "no held call has that id",
    "decided-call": "the held call was already decided, expired or withdrawn",
    "unknown-rule": "no /always rule has that id",
    "too-deep": "work has passed from agent to agent too often",
    "wider-audience": "a private session sent it to a public chat, or out of a direct message",
    "pin-lapsed": "whoever pinned the folder has lost the grant for it",
    "thread-only": "a response's thread admits nobody to the chat's pins",
    "out-of-scope": "the sender's inject_message grant does not cover that chat's agent",
    "nobody-answers": "that chat is only observed, or its agent is gone",
    "sender-stopped": "the run that sent it was stopped",
    "usage": "the command's arguments are wrong",
}


async def why(runtime: Runtime, limit: int) -> None:
    decided = await messages.newest(runtime.store, limit)
    for message in reversed(decided):
        notes = [
            message.fate,
            message.rule,
            f"({_RULES[message.rule]})" if message.rule in _RULES else "",
            f"run {message.run}" if message.run else "",
            f"+{message.duplicates} duplicate" if message.duplicates else "",
        ]
        where = f"{message.chat} #{message.id} from {message.sender}"
        terminal.say(f"{message.decided_at:%F %TZ} {where}: {' '.join(filter(None, notes))}")
    if not await _list_parked(runtime, limit) and not decided:
        terminal.say("No message has arrived yet.")


async def parked(runtime: Runtime, limit: int) -> None:
    if not await _list_parked(runtime, limit):
        terminal.say("Nothing is parked.")


async def show_parked(runtime: Runtime, id: int) -> None:
    body = (await _find_parked(runtime, id)).body
    terminal.say(runtime.settings.redact(body.decode(errors="replace")))


async def replay(runtime: Runtime, id: int) -> None:
    entry = await _find_parked(runtime, id)
    if entry.subject.startswith(UNREADABLE):
        raise FixSetup(f"{id} never became a message; `summons parked --show {id}` prints it.")
    # Published first: a crash in between repeats it, and every handler knows a repeat.
    await runtime.bus.publish([Envelope(entry.subject, entry.key, entry.body)])
    await runtime.commit(None, parking.remove(id))
    terminal.say(f"Replayed {id}.")


async def replay_all(runtime: Runtime) -> None:
    for entry in reversed(await parking.newest(runtime.store, None)):
        if not entry.subject.startswith(UNREADABLE):
            await replay(runtime, entry.id)


async def events(runtime: Runtime) -> None:
    async def show(event: Msg) -> None:
        terminal.say(event.data.decode(errors="replace"))

    async with runtime.bus.listen("summons.event.>", show):
        await forever()


async def _list_parked(runtime: Runtime, limit: int) -> bool:
    entries = await parking.newest(runtime.store, limit)
    for entry in reversed(entries):
        terminal.say(f"{entry.parked_at:%F %TZ} parked {entry.id} {entry.subject}: {entry.reason}")
    return bool(entries)


async def _find_parked(runtime: Runtime, id: int) -> parking.Parked:
    if entry := await parking.get(runtime.store, id):
        return entry
    raise FixSetup(f"Nothing is parked as {id}.")
