"""What the router hands to the onboarding service. None of it holds a stranger's words."""

from msgspec import Struct

from summons_core.chat import Address, Sender
from summons_core.messages import Message, shard_of

# Everything about gates has one key, so their queues and daily counts have one writer at a time.
GATES = "gates"
EVERYONE = "*"  # the spec of a gate with no terms


class Caller(Struct, frozen=True, kw_only=True):
    """Who wrote, and where to answer."""

    sender: Sender
    address: Address
    direct: bool
    conversation: str
    reply_to: str


class ForOnboarding(Message, frozen=True, kw_only=True):
    @property
    def subject(self) -> str:
        return f"summons.onboard.{shard_of(self.key)}"


class Request(ForOnboarding, frozen=True, kw_only=True):
    id: str  # the same id is never acted on twice
    caller: Caller


class InviteOrder(Request, frozen=True, kw_only=True):
    @property
    def key(self) -> str:
        return "invites"


class MakeInvite(InviteOrder, frozen=True, kw_only=True):
    folder: str
    uses: int
    days: int


class ListInvites(InviteOrder, frozen=True, kw_only=True):
    pass


class RevokeInvite(InviteOrder, frozen=True, kw_only=True):
    invite: str


class Redeem(Request, frozen=True, kw_only=True):
    code_digest: str

    @property
    def key(self) -> str:
        return self.caller.sender.id


class GateRequest(Request, frozen=True, kw_only=True):
    @property
    def key(self) -> str:
        return GATES


class ListGates(GateRequest, frozen=True, kw_only=True):
    pass


class AddGate(GateRequest, frozen=True, kw_only=True):
    spec: str
    folder: str
    per_day: int


class RemoveGate(GateRequest, frozen=True, kw_only=True):
    spec: str


class SwitchGate(GateRequest, frozen=True, kw_only=True):
    spec: str
    enabled: bool


class Knock(GateRequest, frozen=True, kw_only=True):
    """A stranger's direct message matched this gate."""

    spec: str


class MoveQueue(ForOnboarding, frozen=True, kw_only=True):
    """A gate may have room for those who wait. Its rows say whom, so a repeat is harmless."""

    spec: str

    @property
    def key(self) -> str:
        return GATES


AnyRequest = (
    MakeInvite
    | ListInvites
    | RevokeInvite
    | Redeem
    | ListGates
    | AddGate
    | RemoveGate
    | SwitchGate
    | Knock
)
