"""The onboarding daemon."""

from functools import partial
from typing import assert_never

import msgspec

from summons_core import onboarding as kinds
from summons_core.messages import shard_of
from summons_core.onboarding import GATES, AnyRequest, MoveQueue
from summons_core.tasks import together
from summons_onboarding import gates, invites, queues
from summons_onboarding.page import invite_pages
from summons_onboarding.step import Step
from summons_service.runtime import Runtime
from summons_service.service import Service
from summons_service.sharing import share_shards
from summons_store import handled
from summons_store.leases import Lease

_incoming: msgspec.json.Decoder[AnyRequest | MoveQueue] = msgspec.json.Decoder(
    AnyRequest | MoveQueue
)


def create(runtime: Runtime) -> Service:
    async def serve(lease: Lease, shard: int) -> None:
        handle = partial(_handle, runtime, lease)
        work = [runtime.consume(lease, f"summons.onboard.{shard}", _incoming, handle)]
        if shard == shard_of(GATES):
            work.append(queues.watch_days(runtime))
        await together(*work)

    return Service(lambda: share_shards(runtime, "onboarding", serve), [invite_pages(runtime)])


async def _handle(runtime: Runtime, lease: Lease, message: AnyRequest | MoveQueue) -> None:
    """On a Conflict the consumer calls again, and the request is decided afresh."""
    if isinstance(message, MoveQueue):
        await queues.move(runtime, lease, message.spec)
    elif not await handled.exists(runtime.store, message.id):
        await runtime.refresh()  # a grant that was revoked a moment ago must count
        step = Step(runtime, lease, message.caller, runtime.clock.now())
        step.writes.append(handled.add(message.id))
        await _decide(step, message)
        await step.commit()


async def _decide(step: Step, request: AnyRequest) -> None:
    match request:
        case kinds.MakeInvite():
            await invites.make(step, request)
        case kinds.ListInvites():
            await invites.show(step)
        case kinds.RevokeInvite():
            await invites.revoke(step, request.invite)
        case kinds.Redeem():
            await invites.redeem(step, request.code_digest)
        case kinds.ListGates():
            await gates.show(step)
        case kinds.AddGate():
            await gates.add(step, request)
        case kinds.RemoveGate():
            await gates.remove(step, request.spec)
        case kinds.SwitchGate():
            await gates.switch(step, request.spec, enabled=request.enabled)
        case kinds.Knock():
            await queues.knock(step, request.spec)
        case _:
            assert_never(request)
