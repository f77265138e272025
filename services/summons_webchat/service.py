"""Any replica serves visitors. The one with the lease also posts."""

from summons_adapter.inlet import Inlet
from summons_adapter.rooms import serve_room
from summons_service.runtime import Runtime
from summons_service.service import Service
from summons_service.sharing import share
from summons_store.leases import Lease
from summons_webchat.platform import WebChat
from summons_webchat.routes import chat_routes
from summons_webchat.visitors import PLATFORM


def create(runtime: Runtime) -> Service:
    async def post(lease: Lease, room: str) -> None:
        inlet = Inlet(runtime, lease, PLATFORM, room)
        await serve_room(inlet, lambda: WebChat(inlet), pace=False)

    async def run() -> None:
        # Also with no chat link, since `summons chat` is answered through this adapter.
        await share(runtime, "webchat", lambda: {"posts": ""}, post)

    return Service(run, [chat_routes(runtime)])
