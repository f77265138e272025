"""Commands that decide a held call. They work from any chat, so no reply shows its arguments."""

import re

from summons_core import limits
from summons_core.messages import Wake
from summons_core.text import code, plain
from summons_router.case import Case, Refused
from summons_router.commands.order import Order, require_admin
from summons_store import audit, holds, runs
from summons_store.holds import Found, Verdict

_ID = re.compile("[0-9a-z]{1,64}")


async def approve(case: Case, order: Order) -> None:
    case.say(f"Approved {_named(await _decide(case, order, 'approved'))}.")


async def reject(case: Case, order: Order) -> None:
    case.say(f"Rejected {_named(await _decide(case, order, 'rejected'))}.")


async def always(case: Case, order: Order) -> None:
    match order.arguments.lower().split():
        case ["list"]:
            return await _list_rules(case)
        case ["rm", id]:
            return await _remove_rule(case, order, id)
        case ["rm" | "list", *_]:
            raise order.misused("/always <id> [note], /always list or /always rm <rule>")
    found = await _decide(case, order, "approved")
    call, sender = found.call, case.message.sender.id
    case.writes.append(holds.approve_always(call, found.agent, sender, case.now))
    _audit(case, "always", f"rule {call.id}: {call.tool} by {found.agent}")
    case.say(
        f"Approved {_named(found)}. Rule {code(call.id)} now lets {plain(found.agent)} call it "
        f"with exactly these arguments. To remove the rule: {code(f'/always rm {call.id}')}"
    )
    return None


async def _decide(case: Case, order: Order, verdict: Verdict) -> Found:
    id, *rest = order.arguments.split(maxsplit=1)
    id, note = id.lower(), "".join(rest)
    if not _ID.fullmatch(id):
        raise order.misused()
    if (found := await holds.find(case.runtime.store, id)) is None:
        raise Refused("unknown-call", f"There is no held call {code(id)}.")
    require_admin(case, order, found.agent)
    call = found.call
    if found.conversation == case.conversation:  # this very message may have shown it to be public
        found.run_is_open = any(run.id == call.run for run in case.situation.open_runs)
    if not (call.waits(case.now) and found.run_is_open):
        raise Refused("decided-call", f"Call {code(id)} {_fate(case, found)}.")
    if len(note) > limits.NOTE_CHARACTERS:
        raise Refused("too-long", f"A note may have {limits.NOTE_CHARACTERS:,} characters.")
    case.writes += [runs.rouse(call.run), holds.decide(id, verdict, case.message.sender, note)]
    _audit(case, "approve" if verdict == "approved" else "reject", f"call {id}: {call.tool}")
    case.outgoing += [
        Wake(conversation=found.conversation, run=call.run),
        case.runtime.event(f"call.{verdict}", call=id, run=call.run, by=case.message.sender.id),
    ]
    return found


def _fate(case: Case, found: Found) -> str:
    match found.call.state:
        case "approved" | "begun":
            return "is already approved"
        case "rejected":
            return "is already rejected"
        case "held" | "expired" if found.call.expires_at <= case.now:
            return "has expired"
    return "was withdrawn when its run ended"


async def _list_rules(case: Case) -> None:
    grants, sender = case.settings.grants, case.message.sender.id
    lines = [
        f"{code(rule.id)}: {code(rule.tool)} by {plain(rule.agent)}, "
        f"from {code(rule.approver)} on {rule.made_at:%F}"
        for rule in await holds.standing_approvals(case.runtime.store)
        if grants.allows(sender, "admin", rule.agent)
    ]
    case.say("\n".join(lines) or "Your folders have no such rule.")


async def _remove_rule(case: Case, order: Order, id: str) -> None:
    rules = await holds.standing_approvals(case.runtime.store)
    if (rule := next((rule for rule in rules if rule.id == id), None)) is None:
        raise Refused("unknown-rule", "There is no such rule; `/always list` shows yours.")
    require_admin(case, order, rule.agent)
    case.writes.append(holds.remove_standing_approval(id))
    _audit(case, "revoke", f"rule {id}: {rule.tool} by {rule.agent}")
    case.say(f"Removed rule {code(id)}. That call is held again.")


def _named(found: Found) -> str:
    return f"call {code(found.call.id)} to {code(found.call.tool)}"


def _audit(case: Case, action: str, subject: str) -> None:
    actor, chat = case.message.sender.id, case.message.address.chat
    case.writes.append(audit.record(case.now, actor, action, subject, chat=chat))
