"""Tools that move work between agents. The router decides whether a turn comes of it."""

import glob
import re
from typing import Annotated

from msgspec import Meta, Struct, structs

from summons_core import limits
from summons_core.chat import FOLDER, Sender, handle
from summons_core.errors import GiveUp
from summons_core.ids import digest, new_id
from summons_core.messages import Errand, Inbound, unopened_thread
from summons_core.resources import Route
from summons_policy.routes import facts_of, is_catch_all
from summons_run.tools.tool import Call, tool
from summons_store import audit, places, resources
from summons_store.places import Place
from summons_store.resources import FROM_AGENT

Name = Annotated[str, Meta(min_length=1, max_length=limits.NAME_CHARACTERS)]
Text = Annotated[str, Meta(min_length=1, max_length=limits.MESSAGE_CHARACTERS)]

_HANDED_OVER = "Handed to {}. Its answer, or a refusal, is posted here and does not come to you."


class Delegate(Struct):
    group: Name
    prompt: Text


def _delegate(call: Call, arguments: Delegate) -> str:
    child = f"{call.run.agent}/{arguments.group}"
    return child if child in call.config.agents else arguments.group


@tool("Delegating", names_folder=_delegate)
async def delegate_group(call: Call, arguments: Delegate) -> str:
    """Give a task to a child agent, by name or full path. It sees only your prompt."""
    return await _hand_over(call, _delegate(call, arguments), arguments.prompt)


class Escalate(Struct):
    prompt: Text


def _parent(call: Call, _: Escalate) -> str:
    return call.run.agent.rpartition("/")[0]


@tool("Escalating", names_folder=_parent)
async def escalate_group(call: Call, arguments: Escalate) -> str:
    """Ask your parent agent for a decision. It sees only your prompt."""
    if not (parent := _parent(call, arguments)):
        raise GiveUp("you are a top folder, and have no parent.")
    return await _hand_over(call, parent, arguments.prompt)


async def _hand_over(call: Call, folder: str, prompt: str) -> str:
    if folder not in call.config.agents:
        raise GiveUp(f"there is no agent {folder}.")
    _send(call, await _own_place(call), prompt, agent=folder)
    return _HANDED_OVER.format(folder)


class Inject(Struct):
    chat_jid: Annotated[str, Meta(pattern=r"^[!-~]{1,256}$")]
    content: Text


@tool("Sending a message", names_folder=lambda *_: None)
async def inject_message(call: Call, arguments: Inject) -> str:
    """Give a message, from you, to the agent of a chat. It answers in that chat."""
    if arguments.chat_jid == call.run.address.chat:
        place = await _own_place(call)
    elif found := await places.of_chat(call.desk.runtime.store, call.config, arguments.chat_jid):
        place = found
        if place.address.thread:  # someone else's
            place.address = structs.replace(place.address, thread=unopened_thread(new_id()))
    else:
        raise GiveUp("no room has had a message in a chat with that JID.")
    _send(call, place, arguments.content)
    return "Sent. If it is refused, that is posted here."


async def _own_place(call: Call) -> Place:
    return await places.of_conversation(call.desk.runtime.store, call.run.conversation)


def _send(call: Call, place: Place, text: str, *, agent: str = "") -> None:
    run = call.run
    message = Inbound(
        address=place.address,
        id=new_id(),
        channel=place.channel,
        sender=Sender(f"agent:{run.agent}", handle(run.agent), bot=True),
        verb="relayed",
        text=call.desk.runtime.settings.redact(text),
        sent_at=call.desk.clock.now(),
        direct=place.direct,
    )
    call.outgoing.append(Errand(address=place.address, run=run.id, message=message, agent=agent))


class Register(Struct):
    folder: Name
    persona: Annotated[str, Meta(max_length=limits.PERSONA_CHARACTERS)] = ""
    adopt_chat: bool = True


def _new_folder(call: Call, arguments: Register) -> str:
    return arguments.folder if "/" in arguments.folder else f"{call.run.agent}/{arguments.folder}"


@tool("Making a folder", names_folder=_new_folder)
async def register_group(call: Call, arguments: Register) -> str:
    """Make a child agent, by name or full path.

    If this chat came to you by a catch-all route, it goes to that agent once your run has ended,
    unless adopt_chat is false.
    """
    folder, run, runtime = _new_folder(call, arguments), call.run, call.desk.runtime
    if len(folder) > limits.NAME_CHARACTERS or not re.fullmatch(FOLDER, folder):
        raise GiveUp(
            f"a folder is up to {limits.NAME_CHARACTERS} lowercase letters, digits, - and _, "
            "with / between folders."
        )
    made, said = [], f"{folder} exists already, and is unchanged."
    if folder not in call.config.agents:
        if (
            runtime.settings.catalog.sources("agents").count(FROM_AGENT)
            >= limits.REGISTERED_FOLDERS
        ):
            raise GiveUp(f"the limit of {limits.REGISTERED_FOLDERS} made folders is reached.")
        agent = structs.replace(call.config.agents[run.agent], persona=arguments.persona)
        call.writes.append(
            resources.add(runtime.sealer, "agents", folder, agent, source=FROM_AGENT)
        )
        made, said = [f"agent {folder}"], f"Made {folder}."
    if arguments.adopt_chat and (route := _route_to(call, folder)):
        name = digest(route.match)
        call.writes.append(resources.add(runtime.sealer, "routes", name, route, source=FROM_AGENT))
        made.append(f"route {route.match} to {folder}")
        said += " This chat goes to it once your run has ended."
    now, chat = runtime.clock.now(), run.address.chat
    call.writes.append(audit.record(now, f"agent:{run.agent}", "register", *made, chat=chat))
    return said


def _route_to(call: Call, folder: str) -> Route | None:
    """The catch-all route that brought this chat to the agent, narrowed to this chat."""
    run, address = call.run, call.run.address
    route = call.desk.runtime.settings.routes.first(facts_of(address, run.asker, "mention"))
    if not (address.room and route and route.agent == run.agent and is_catch_all(route)):
        return None
    match = f"{route.match} room={address.room} chat_jid={glob.escape(address.chat)}"
    return structs.replace(route, match=match.strip(), agent=folder)


class Refresh(Struct):
    pass


@tool("Listing folders", names_folder=lambda *_: None)
async def refresh_groups(call: Call, arguments: Refresh) -> str:
    """List the agents' folders."""
    folders = (folder for folder in call.config.agents if call.may("refresh_groups", folder))
    return "\n".join(sorted(folders)) or "There is none that your grant covers."
