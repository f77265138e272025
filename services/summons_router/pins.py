"""Step 3: `@folder`, `#topic`, their clearing, and `@child text`."""

import re

from summons_core import limits
from summons_core.chat import TOPIC, handle
from summons_core.messages import Wake
from summons_core.text import code
from summons_policy.scopes import is_within
from summons_router.admission import admit, may_ask, may_pin
from summons_router.case import Case, Decision, Refused
from summons_router.requests import take_side_request
from summons_router.scene import Scene
from summons_router.venues import room_terms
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
    if folder and may_pin(case, scene.venue, case.asker, folder):
        return await _pin_agent(case, scene, folder)
    return None


def _folder_named(case: Case, scene: Scene, name: str) -> str | None:
    by_handle = (agent for agent in scene.venue.agents if handle(agent) == name)
    meanings = (f"{scene.agent}/{name}", name, *by_handle)
    return next((folder for folder in meanings if folder in case.settings.config.agents), None)


async def _admit_pin(case: Case, scene: Scene, folder: str = "") -> None:
    """A pin outlasts a response's thread, so the room's own terms must allow it too."""
    venue, agent = scene.venue, folder or scene.agent
    await admit(case, venue, agent)
    if venue.room and venue.is_response:
        usual = room_terms(case, venue.room)
        too_far = folder and not may_pin(case, usual, case.asker, folder)
        if too_far or not await may_ask(case, usual, agent):
            why = "A pin holds for the whole chat, and this thread does not let you set that."
            raise Refused("thread-only", why)


async def _pin_agent(case: Case, scene: Scene, folder: str) -> Decision:
    await _admit_pin(case, scene, folder)
    agent = folder or scene.unpinned_agent
    case.writes.append(pins.set_agent(case.message.address, folder, case.asker))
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
    await _admit_pin(case, scene)
    case.pinned_topic = topic
    case.writes.append(pins.set_topic(case.message.address, topic))
    if topic:
        case.say(f"Pinned to the topic {code(topic)}. Send {code('#')} alone to clear it.")
    else:
        case.say("The topic pin is cleared.")
    return Decision("command", "#pin")


async def _send_to_child(case: Case, scene: Scene, name: str, text: str) -> Decision | None:
    child = _folder_named(case, scene, name)
    if child is None or not child.startswith(f"{scene.agent}/"):
        return None
    # Whoever pinned the current folder may have had no right to what lies below it.
    routed = is_within(child, scene.unpinned_agent)
    if not (routed or may_pin(case, scene.venue, case.asker, child)):
        return None
    admission = await admit(case, scene.venue, child)
    case.reword(text)
    return await take_side_request(case, scene.venue, child, admission)
