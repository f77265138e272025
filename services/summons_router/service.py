"""The router daemon."""

import msgspec

from summons_core.messages import Errand, Inbound, Moved, Transit
from summons_core.responses import Delivery, Rejected
from summons_core.tasks import together
from summons_router.responses.responder import Responder
from summons_router.router import Router
from summons_service.runtime import Runtime
from summons_service.service import Service
from summons_service.sharing import share_shards
from summons_store.leases import Lease

Incoming = Inbound | Moved | Transit | Errand | Delivery | Rejected

_incoming: msgspec.json.Decoder[Incoming] = msgspec.json.Decoder(Incoming)


def _thread_of(message: Incoming) -> str:
    return message.address.thread if isinstance(message, Inbound) else ""


def create(runtime: Runtime) -> Service:
    async def route(lease: Lease, shard: int) -> None:
        router, responder = Router(runtime, lease), Responder(runtime, lease)

        async def handle(message: Incoming) -> None:
            if isinstance(message, Delivery | Rejected):
                return await responder.handle(message)
            return await router.handle(message)

        await together(
            runtime.consume(lease, f"summons.in.{shard}", _incoming, handle, _thread_of),
            responder.lists.run(shard),
        )

    return Service(lambda: share_shards(runtime, "router", route))
