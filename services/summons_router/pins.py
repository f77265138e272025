"""Step 3: `@folder`, `#topic`, their clearing, and `@child text`."""

import re

from summons_core import limits
from summons_core.chat import TOPIC, handle
from summons_core.messages import Wake
from summons_core.text import code
from summons_policy.scopes import is_within
from summons_router.admission import admit
from summons_router.case import Case, Decision
from summons_router.requests import take_side_request
from summons_router.scene import Scene
from summons_store import pins, runs

_TOPIC_PIN = re.compile(f"#(?:{TOPIC})?")


async def steer(case: Case, scene: Scene) -> Decision | None:
    """None if the message is ordinary text."""
    if not case.message.is_typed:
        return None
    first, *rest = case.message.text.split(maxsplit=1) or [""]
    mark, name = first[:1], first[1:].lower()
    if len(name) > limits.NAME_CHARACTERS:
        return None
    if not rest and _TOPIC_PIN.fullmatch(first):
        return await _pin_topic(case, scene, name)
    if mark != "@":
        return None
    if rest:
        return await _send_to_child(case, scene, name.rstrip(",:"), rest[0])
    if not name:
        return await _pin_agent(case, scene, "")
    folder = _folder_named(case, scene, name)
    if folder and _may_pin(case, scene, folder):
        return await _pin_agent(case, scene, folder)
    return None


def _folder_named(case: Case, scene: Scene, name: str) -> str | None:
    by_handle = (agent for agent in scene.venue.agents if handle(agent) == name)
    meanings = (f"{scene.agent}/{name}", name, *by_handle)
    return next((folder for folder in meanings if folder in case.settings.config.agents), None)


def _may_pin(case: Case, scene: Scene, folder: str) -> bool:
    venue = scene.venue
    if any(is_within(folder, agent) for agent in venue.agents):
        return True
    sender = case.message.sender.id
    return not venue.is_link and case.settings.grants.allows(sender, "interact", folder)


async def _pin_agent(case: Case, scene: Scene, folder: str) -> Decision:
    await admit(case, scene.venue, folder or scene.agent)
    agent = folder or scene.unpinned_agent
    case.writes.append(
        pins.put(case.message.address, agent=folder, topic=case.situation.pinned_topic)
    )
    if folder:
        case.say(f"Pinned to {code(folder)}. Send {code('@')} alone to clear it.")
    else:
        case.say(f"The agent pin is cleared; {code(agent)} answers here.")
    for run in case.situation.runs:
        if run.agent != agent:
            case.writes.append(runs.set_aside(run.id))
            case.outgoing.append(Wake(conversation=case.conversation, run=run.id))
    return Decision("command", "@pin")


async def _pin_topic(case: Case, scene: Scene, topic: str) -> Decision:
    await admit(case, scene.venue, scene.agent)
    case.pinned_topic = topic
    case.writes.append(
        pins.put(case.message.address, agent=case.situation.pinned_agent, topic=topic)
    )
    if topic:
        case.say(f"Pinned to the topic {code(topic)}. Send {code('#')} alone to clear it.")
    else:
        case.say("The topic pin is cleared.")
    return Decision("command", "#pin")


async def _send_to_child(case: Case, scene: Scene, name: str, text: str) -> Decision | None:
    child = _folder_named(case, scene, name)
    if child is None or not child.startswith(f"{scene.agent}/"):
        return None
    admission = await admit(case, scene.venue, child)
    case.reword(text)
    return await take_side_request(case, scene.venue, child, admission)
