"""The router daemon."""

import msgspec

from summons_core.messages import Inbound, Moved
from summons_router.router import Router
from summons_service.runtime import Runtime
from summons_service.service import Service
from summons_service.sharing import share_shards
from summons_store.leases import Lease

_incoming: msgspec.json.Decoder[Inbound | Moved] = msgspec.json.Decoder(Inbound | Moved)


def create(runtime: Runtime) -> Service:
    async def route(lease: Lease, shard: int) -> None:
        router = Router(runtime, lease)
        await runtime.consume(lease, f"summons.in.{shard}", _incoming, router.handle)

    return Service(lambda: share_shards(runtime, "router", route))
