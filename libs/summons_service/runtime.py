"""What a service is handed: its connections, the configuration, and the one way to commit."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import structlog

from summons_bus.bus import Bus, Envelope
from summons_bus.ordered import OrderedConsumer
from summons_core.clock import Clock
from summons_core.errors import TryAgain, reason_of
from summons_core.ids import new_id
from summons_core.invites import hide_invites
from summons_core.messages import Event, Message
from summons_core.resources import Config
from summons_core.tasks import Shared, together
from summons_core.text import shorten
from summons_service.health import Health
from summons_service.logs import hide_secrets
from summons_service.relay import Relay
from summons_service.settings import Settings
from summons_store import parking, resources
from summons_store.leases import Lease
from summons_store.migrate import migrate
from summons_store.sealing import Sealer
from summons_store.store import Store, Write

T = TypeVar("T")

_WATCH_SECONDS = 1
_PROBE_SECONDS = 3
_APPLIED = "summons.applied"

log = structlog.get_logger()


@dataclass(frozen=True, kw_only=True)
class Deployment:
    database_url: str
    nats_url: str
    key: str
    data: Path  # for caches
    listen_url: str = ""
    admin_token: str | None = None
    nats_replicas: int = 1

    def __repr__(self) -> str:
        return "Deployment(...)"


class Runtime:
    def __init__(self, deployment: Deployment, store: Store, bus: Bus, clock: Clock) -> None:
        self.deployment = deployment
        self.store = store
        self.bus = bus
        self.clock = clock
        self.sealer = Sealer(deployment.key)
        self.health = Health()
        self.relay = Relay(store, bus, clock)
        self.settings = Settings(resources.NOTHING)
        self._reloading = asyncio.Lock()
        self._probes: Shared[object] = Shared()

    @classmethod
    @asynccontextmanager
    async def open(cls, deployment: Deployment, clock: Clock) -> AsyncIterator["Runtime"]:
        async with (
            Store.connect(deployment.database_url) as store,
            Bus.connect(deployment.nats_url, replicas=deployment.nats_replicas) as bus,
        ):
            runtime = cls(deployment, store, bus, clock)
            await migrate(store)
            await runtime.refresh()
            yield runtime

    async def run(self) -> None:
        """The upkeep that every service needs beside it."""
        applied = asyncio.Event()

        async def on_applied(_: object) -> None:
            applied.set()

        async with self.bus.listen(_APPLIED, on_applied):
            await together(self.relay.run(), self._watch(applied))

    @property
    def public_url(self) -> str:
        return self.settings.config.public_url or self.deployment.listen_url

    def run_url(self, run: str) -> str:
        return f"{self.public_url}/runs/{run}"

    async def apply(self, config: Config) -> None:
        await resources.apply(self.store, self.sealer, config, self.clock.now())
        # A sender that finds a new URL unknown gets a 404, and does not try again.
        await self.bus.broadcast(_APPLIED, msgspec.Struct())
        await self.refresh()

    async def refresh(self) -> Settings:
        return await self.settings_at(await resources.version(self.store))

    async def settings_at(self, version: int) -> Settings:
        """Settings no older than `version`, which a query reads along with what it came for."""
        if self.settings.version < version:
            async with self._reloading:
                if self.settings.version < version:
                    catalog = await resources.load(self.store, self.sealer, self.settings.catalog)
                    self.settings = await asyncio.to_thread(Settings, catalog)
                    hide_secrets(self.settings.redact)
        return self.settings

    def event(self, kind: str, **data: str | int | float | bool | None) -> Event:
        return Event(id=new_id(), kind=kind, at=self.clock.now(), data=data)

    async def commit(
        self, lease: Lease | None, *writes: Write, send: Sequence[Message | Envelope] = ()
    ) -> None:
        """Write, and send in this order, all or nothing. Work that has a lease must give it."""
        fenced = (lease.fence(), *writes) if lease else writes
        if not send:
            return await self.store.commit(*fenced)
        envelopes = [m if isinstance(m, Envelope) else Envelope.of(m, id=new_id()) for m in send]
        return await self.relay.commit(fenced, envelopes)

    async def consume(
        self,
        lease: Lease,
        subject: str,
        decoder: msgspec.json.Decoder[T],
        handle: Callable[[T], Awaitable[None]],
        thread_of: Callable[[T], str] | None = None,
    ) -> None:
        async def park(envelope: Envelope, reason: str) -> None:
            await self.park(lease, envelope, reason)

        await OrderedConsumer(self.bus, self.clock, decoder, handle, park, thread_of).run(subject)

    async def park(self, lease: Lease, envelope: Envelope, reason: str) -> None:
        printable = self.settings.redact(reason).encode(errors="replace").decode()
        reason = shorten(printable.replace("\0", " "), 500)
        body = hide_invites(envelope.body.decode("latin-1")).encode("latin-1")  # any bytes
        await self.commit(
            lease,
            parking.add(envelope.subject, envelope.key, body, reason, self.clock.now()),
            send=[self.event("message.parked", subject=envelope.subject)],
        )
        log.error("message.parked", subject=envelope.subject, reason=reason)

    async def _watch(self, applied: asyncio.Event) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_WATCH_SECONDS):
                    await applied.wait()
            applied.clear()
            await self.check_servers()

    async def check_servers(self) -> None:
        await asyncio.gather(
            self._check("postgres", self.refresh), self._check("nats", self.bus.ping)
        )

    async def _check(self, server: str, probe: Callable[[], Coroutine[Any, Any, object]]) -> None:
        try:
            # The probe is left running, since even cancelling a query waits for the server.
            async with asyncio.timeout(_PROBE_SECONDS):
                await self._probes.call(server, probe)
            self.health.clear(server)
        except (TryAgain, TimeoutError) as error:
            self.health.report(server, reason_of(error))
