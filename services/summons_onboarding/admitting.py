"""What an invite and a gate both end in: a grant, a pin and a welcome."""

from summons_core.chat import handle
from summons_core.messages import Wake
from summons_core.resources import Grant
from summons_core.text import code, plain
from summons_onboarding.step import Step
from summons_policy.grants import Verdict
from summons_service import granting
from summons_store import admissions, conversations, pins, runs
from summons_store.admissions import Slot


def standing(step: Step, folder: str) -> Verdict:
    return step.runtime.settings.grants.verdict(step.sender, "interact", folder)


def grant(step: Step, folder: str, sponsor: str, slot: Slot | None = None) -> bool:
    """False if the folder is gone, or `sponsor` may no longer let people into it."""
    wanted = Grant(principal=step.sender, action="interact", scope=folder)
    if folder not in step.runtime.settings.config.agents:
        step.audit("grant", str(wanted), refused=f"{folder} is not configured")
        return False
    source = "gate" if slot else "invite"
    try:
        step.writes += granting.give(step.runtime, sponsor, wanted, source=source)
    except granting.NotPermitted as refusal:
        step.writes.append(refusal.record)
        return False
    step.writes.append(admissions.add(step.sender, folder, slot))
    return True


async def welcome(step: Step, folder: str) -> None:
    """Pins the direct message to `folder` as `@folder` would, so plain messages reach it."""
    address, settings = step.caller.address, step.runtime.settings
    situation = await conversations.situation(step.store, address)
    step.writes.append(pins.set_agent(address, folder, step.sender))
    for run in situation.runs:
        if run.agent != folder and situation.conversation:
            step.writes.append(runs.set_aside(run.id))
            step.outgoing.append(Wake(conversation=situation.conversation, run=run.id))
    lines = [
        f"You're in. Write here to talk to **{plain(handle(folder))}**. "
        f"{code('/new')} starts afresh, and {code('/help')} lists what else you can do."
    ]
    if not settings.grants.holds_repos(step.sender, direct_repos(step), folder):
        lines.append("This chat works on code that needs a grant too; if refused, ask an operator.")
    step.say("\n".join(lines))


def direct_repos(step: Step) -> tuple[str, ...]:
    """What direct messages in the caller's room work on. No admission gives access to it."""
    config = step.runtime.settings.config
    room = config.rooms.get(step.caller.address.room)
    return config.repos_of(room.target) if room else ()


def caveats(step: Step) -> list[str]:
    """For an operator who is about to let people in."""
    if not direct_repos(step):
        return []
    return [f"This room has a target, so each newcomer also needs a {code('repo:')} grant."]
