"""`summons folders`: what agents have made with `register_group`."""

from summons_cli import terminal
from summons_core.errors import FixSetup
from summons_core.resources import ADMIN
from summons_service.runtime import Runtime
from summons_store import audit, resources
from summons_store.resources import FROM_AGENT, Entry


async def show(runtime: Runtime) -> None:
    lines = map(_describe, _made(runtime))
    terminal.say("\n".join(lines) or "No agent has made a folder or a route.")


async def remove(runtime: Runtime, folder: str) -> None:
    """With the routes that agents made to it, which may also lead to a folder from the file."""
    entries = [entry for entry in _made(runtime) if _folder_of(entry) == folder]
    if not entries:
        raise FixSetup(f"No agent has made {folder} or a route to it; see `summons folders`.")
    lines = [_describe(entry) for entry in entries]
    await runtime.commit(
        None,
        *(resources.remove(entry.kind, entry.name) for entry in entries),
        audit.record(runtime.clock.now(), ADMIN, "unregister", *lines),
    )
    terminal.say("\n".join(f"Removed: {line}" for line in lines))


def _made(runtime: Runtime) -> list[Entry]:
    entries = runtime.settings.catalog.entries.values()
    return [entry for entry in entries if entry.source == FROM_AGENT]


def _folder_of(entry: Entry) -> str:
    return entry.name if entry.kind == "agents" else str(entry.value["agent"])


def _describe(entry: Entry) -> str:
    what = "agent" if entry.kind == "agents" else f"route {entry.value['match']} to"
    return f"{what} {_folder_of(entry)}"
