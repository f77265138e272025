"""/invite and /gate: read here, and carried out by the onboarding service."""

import re

from summons_core import limits
from summons_core import onboarding as kinds
from summons_core.ids import new_id
from summons_core.text import code, plain
from summons_router.case import Case, Refused
from summons_router.commands.order import Order, require_admin
from summons_router.strangers import caller_of, terms_of

_INVITE_TERMS = re.compile(r"(?:([0-9]{1,9})(?: |$))?(?:([0-9]{1,9})d)?")
_PER_DAY = re.compile(r"([0-9]{1,9})(?:/day)?")


async def invite(case: Case, order: Order) -> None:
    id, caller = new_id(), caller_of(case)
    match words := _words(order):
        case ["list"]:
            case.outgoing.append(kinds.ListInvites(id=id, caller=caller))
        case ["revoke", invite]:
            case.outgoing.append(kinds.RevokeInvite(id=id, caller=caller, invite=invite))
        case _ if terms := _INVITE_TERMS.fullmatch(" ".join(words)):
            uses = _within(int(terms[1] or 1), limits.INVITE_USES, "[N]", "/invite [N]")
            days = int(terms[2] or limits.INVITE_DEFAULT_DAYS)
            days = _within(days, limits.INVITE_DAYS, "<days>", "/invite [N] <days>d")
            if order.scene.venue.room is None:
                raise Refused("no-room", "Type it in a chat with the bot that people should join.")
            folder = _folder(case, order)
            case.outgoing.append(
                kinds.MakeInvite(id=id, caller=caller, folder=folder, uses=uses, days=days)
            )
        case _:
            raise order.misused()


async def gate(case: Case, order: Order) -> None:
    id, caller = new_id(), caller_of(case)
    request: kinds.GateRequest
    match _words(order):
        case [] | ["list"]:
            request = kinds.ListGates(id=id, caller=caller)
        case ["add", *terms, last] if terms and (number := _PER_DAY.fullmatch(last)):
            per_day = _within(int(number[1]), limits.GATE_PER_DAY, "<N>", "/gate add <spec> <N>")
            request = kinds.AddGate(
                id=id,
                caller=caller,
                spec=_spec(terms),
                folder=_folder(case, order),
                per_day=per_day,
            )
        case ["rm", *terms] if terms:
            request = kinds.RemoveGate(id=id, caller=caller, spec=_spec(terms))
        case ["enable" | "disable" as verb, *terms] if terms:
            enabled = verb == "enable"
            request = kinds.SwitchGate(id=id, caller=caller, spec=_spec(terms), enabled=enabled)
        case _:
            raise order.misused()
    case.outgoing.append(request)


def _words(order: Order) -> list[str]:
    """Backticks are dropped: they keep a platform from reading a `*` as formatting."""
    if len(order.arguments) > limits.GATE_SPEC_CHARACTERS:
        limit = limits.GATE_SPEC_CHARACTERS
        raise Refused("usage", f"The arguments are over the limit of {limit} characters.")
    words = order.arguments.replace("`", "").split()
    if not all(word.isprintable() for word in words):
        raise order.misused()
    return words


def _within(number: int, most: int, name: str, usage: str) -> int:
    if not 1 <= number <= most:
        raise Refused("usage", f"Usage: {code(usage)}, with {code(name)} from 1 to {most:,}.")
    return number


def _spec(terms: list[str]) -> str:
    """In one order, so that the same terms name the same gate."""
    spec = " ".join(sorted(set(terms)))
    try:
        terms_of(spec)
    except ValueError as error:
        forms = f"{code(kinds.EVERYONE)}, or terms such as {code('platform=telegram')}"
        raise Refused("usage", f"A spec is {forms}: {plain(str(error))}.") from None
    return spec


def _folder(case: Case, order: Order) -> str:
    """An operator may still be denied one folder."""
    require_admin(case, order, order.scene.agent)
    return order.scene.agent
