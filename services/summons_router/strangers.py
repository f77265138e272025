"""The two ways in for someone who may not ask: an invite's code, and a gate."""

from msgspec import structs

from summons_core import limits
from summons_core.ids import digest, new_id
from summons_core.invites import find_code, hide_invites
from summons_core.messages import Inbound
from summons_core.onboarding import EVERYONE, Caller, Knock, Redeem
from summons_core.rate import RateLimit
from summons_policy.routes import Terms, facts_of, parse_match, terms_match
from summons_router.case import Case, Decision, Refused
from summons_store import gates


class Doorstep:
    """Neither way admits the message itself, so its text is not kept."""

    def __init__(self) -> None:
        self._codes = RateLimit(limits.INVITE_TRIES, limits.INVITE_TRIES_SECONDS)
        self._knocks = RateLimit(limits.GATE_REPLIES, limits.GATE_REPLIES_SECONDS)

    def take_code(self, case: Case) -> Decision | None:
        """From anyone, since a member may be invited to another folder."""
        code = find_code(case.message.text) if _is_direct(case) else None
        if code is None:
            return None
        if not self._codes.take(case.message.sender.id, case.now):
            return Decision("refused", "invite-rate")
        case.outgoing.append(Redeem(id=new_id(), caller=caller_of(case), code_digest=digest(code)))
        return Decision("command", "invite-code")

    async def try_gates(self, case: Case, refusal: Refused) -> Decision | None:
        """The matching gate with the most terms takes them; of equals, the oldest."""
        if refusal.rule != "not-allowed" or not _is_direct(case):
            return None
        message = case.message
        facts = facts_of(message.address, message.sender.id, message.verb)
        specs = await gates.enabled_specs(case.runtime.store)
        matching = [spec for spec in specs if terms_match(terms_of(spec), facts)]
        if not matching:
            return None
        if not self._knocks.take(message.sender.id, case.now):
            return Decision("refused", "gate-rate")
        spec = max(matching, key=lambda spec: len(terms_of(spec)))
        case.outgoing.append(Knock(id=new_id(), caller=caller_of(case), spec=spec))
        return Decision("command", "gate")


def terms_of(spec: str) -> Terms:
    return () if spec == EVERYONE else parse_match(spec)


def caller_of(case: Case) -> Caller:
    message = case.message
    return Caller(
        sender=message.sender,
        address=message.address,
        direct=message.direct,
        conversation=case.conversation if case.admitted else "",
        reply_to=message.answerable_id,
    )


def without_invites(message: Inbound) -> Inbound:
    """For the record: people paste links and codes, and quote the post that held one."""
    quote = message.replies_to
    return structs.replace(
        message,
        text=hide_invites(message.text),
        replies_to=quote and structs.replace(quote, text=hide_invites(quote.text)),
    )


def _is_direct(case: Case) -> bool:
    message = case.message
    in_room = message.address.room in case.settings.config.rooms
    return message.direct and in_room and message.is_typed and message.verb == "mention"
