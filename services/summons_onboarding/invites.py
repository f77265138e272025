"""Making, listing, revoking and redeeming invites."""

from datetime import timedelta

from msgspec import structs

from summons_bus.asking import ask
from summons_core import limits
from summons_core.asks import AskBot
from summons_core.ids import digest, new_id
from summons_core.invites import new_token
from summons_core.onboarding import MakeInvite
from summons_core.text import code, counted
from summons_onboarding import admitting
from summons_onboarding.step import Step, notice
from summons_store import invites
from summons_store.invites import Invite


async def make(step: Step, order: MakeInvite) -> None:
    if len(await invites.all_open(step.store, step.now)) >= limits.OPEN_INVITES:
        return step.say(f"{limits.OPEN_INVITES} invites are open, which is the limit; revoke one.")
    token = new_token()
    invite = Invite(
        id=new_id()[:8],
        token_digest=digest(token),
        folder=order.folder,
        inviter=step.sender,
        bot=await ask(step.runtime.bus, AskBot(address=step.caller.address)),
        uses=order.uses,
        used=0,
        revoked=False,
        expires_at=step.now + timedelta(days=order.days),
    )
    step.writes.append(invites.add(invite))
    step.audit("invite", f"make {invite.id}: {counted(invite.uses, 'use')} on {invite.folder}")
    step.announce("invite.made", invite=invite.id, folder=invite.folder, uses=invite.uses)
    _send_link(step, invite, token)
    if not step.caller.direct:
        step.say(f"Made invite {code(invite.id)}. Its link goes to your direct messages.")
    return None


def _send_link(step: Step, invite: Invite, token: str) -> None:
    runtime = step.runtime
    lines = [_describe(invite), *admitting.caveats(step)]
    if not runtime.settings.config.public_url:
        lines.append(f"{code('public_url')} is not set, so others may be unable to open the link.")
    lines.append(f"Anyone with the link can join, until {code(f'/invite revoke {invite.id}')}:")
    post = notice(step.caller, "\n".join(lines))
    sealed = runtime.sealer.seal(post.id, f"\n{runtime.public_url}/invite/{token}".encode())
    step.outgoing.append(structs.replace(post, only_for=step.caller.sender, sealed=sealed))


async def show(step: Step) -> None:
    lines = map(_describe, await invites.all_open(step.store, step.now))
    step.say("\n".join(lines) or "No invite is open.")


def _describe(invite: Invite) -> str:
    return (
        f"Invite {code(invite.id)} to {code(invite.folder)}: "
        f"{invite.uses - invite.used} of {counted(invite.uses, 'use')} left, "
        f"until {invite.expires_at:%Y-%m-%d %H:%M} UTC."
    )


async def revoke(step: Step, id: str) -> None:
    invite = await invites.by_id(step.store, id)
    if invite is None:
        step.say(f"There is no invite {code(id)}.")
    elif closed := invite.why_closed(step.now):
        step.say(f"Invite {code(id)} is already {closed}.")
    else:
        step.writes.append(invites.revoke(id))
        step.audit("invite", f"revoke {id}")
        step.announce("invite.revoked", invite=id)
        step.say(f"Revoked invite {code(id)}. Those who have joined by it keep their grants.")


async def redeem(step: Step, code_digest: str) -> None:
    """Only someone who holds a code that we gave out, and is not denied, is answered."""
    invite = await invites.by_code(step.store, code_digest)
    if invite is None:
        return step.announce("invite.refused", reason="unknown code")
    standing = admitting.standing(step, invite.folder)
    if standing == "deny":
        return _refuse(step, invite, "denied")
    if closed := invite.why_closed(step.now):
        return _refuse(step, invite, closed, f"That invite is {closed}. Ask for a new one.")
    if invite.code_expires_at <= step.now:
        advice = "That code has expired. Open the invite link again for a new one."
        return _refuse(step, invite, "code expired", advice)
    if standing is None:  # someone who has the grant already takes nobody's place
        if not admitting.grant(step, invite.folder, invite.inviter):
            return _refuse(step, invite, "void", "That invite is no longer valid.")
        step.writes.append(invites.spend_use(invite.id, step.now))
    step.writes.append(invites.spend_code(code_digest))
    step.announce("invite.redeemed", invite=invite.id, folder=invite.folder)
    return await admitting.welcome(step, invite.folder)


def _refuse(step: Step, invite: Invite, reason: str, sentence: str = "") -> None:
    step.audit("invite", f"redeem {invite.id}", refused=reason)
    step.announce("invite.refused", invite=invite.id, reason=reason)
    if sentence:
        step.say(sentence)
