"""The configuration in Postgres: one sealed row per resource, from the file or made since."""

import asyncio
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, structs

from summons_core.resources import Config, Resource
from summons_core.secret import Secret
from summons_store import audit
from summons_store.sealing import Sealer
from summons_store.store import Store, Write, store_errors, write

FROM_FILE = "file"
FROM_AGENT = "register_group"


class Entry(NamedTuple):
    kind: str  # a field of Config
    name: str
    source: str
    value: Any  # as decoded from JSON


class Catalog(NamedTuple):
    version: int
    entries: dict[int, Entry]  # by position

    def config(self) -> Config:
        """What the file says comes first in a list, and wins a name in a table."""
        tree: dict[str, Any] = {}
        empty = Config()
        entries = sorted(self.entries.values(), key=lambda entry: entry.source != FROM_FILE)
        for kind, name, _, value in entries:
            default = getattr(empty, kind)
            if isinstance(default, tuple):
                tree.setdefault(kind, []).append(value)
            elif isinstance(default, dict):
                tree.setdefault(kind, {}).setdefault(name, value)
            else:
                tree[kind] = value
        return msgspec.convert(tree, Config, dec_hook=lambda _, text: Secret(text))

    def sources(self, kind: str) -> list[str]:
        """Where each item of one of the config's lists came from, in its order."""
        sources = (entry.source for entry in self.entries.values() if entry.kind == kind)
        return sorted(sources, key=lambda source: source != FROM_FILE)


NOTHING = Catalog(-1, {})


class _Change(Struct):
    """A new row; or only the position of one that has gone; or, with no change, neither."""

    version: int
    position: int | None
    kind: str | None
    name: str | None
    source: str | None
    sealed: bytes | None


async def version(store: Store) -> int:
    return await store.value(int, "SELECT version FROM config_version") or 0


async def load(store: Store, sealer: Sealer, known: Catalog = NOTHING) -> Catalog:
    """Only what `known` lacks is fetched and unsealed."""
    changes = await store.rows(
        _Change,
        """SELECT version, position, kind, name, source, sealed FROM config_version
           LEFT JOIN (resources FULL JOIN unnest($1::bigint[]) known(position) USING (position))
                  ON kind IS NULL OR known.position IS NULL
           ORDER BY position""",
        list(known.entries),
    )
    return await asyncio.to_thread(_updated, known, changes, sealer)


def add(sealer: Sealer, kind: str, name: str, resource: Resource, *, source: str) -> Write:
    """A resource that outlives `apply`. Adding a name again from one source changes nothing."""
    return write(
        """INSERT INTO resources (kind, name, source, sealed) VALUES ($1, $2, $3, $4)
           ON CONFLICT DO NOTHING""",
        kind,
        name,
        source,
        _seal(sealer, f"{kind}/{name}", resource),
    )


def remove(kind: str, name: str) -> Write:
    """Undoes `add`, from whichever source."""
    sql = "DELETE FROM resources WHERE kind = $1 AND name = $2 AND source <> $3"
    return write(sql, kind, name, FROM_FILE)


async def apply(store: Store, sealer: Sealer, config: Config, now: datetime) -> None:
    """Replace everything that came from the file, and audit how that changes who may do what."""
    rows = [
        (kind, name, FROM_FILE, _seal(sealer, f"{kind}/{name}", value))
        for kind, name, value in _entries(config)
    ]
    with store_errors():
        async with store.pool.acquire() as connection, connection.transaction():
            await connection.execute("SELECT FROM config_version FOR UPDATE")
            # This also keeps a wrong key from sealing over what the right one can open.
            stored = await load(store, sealer)
            filed = {at: entry for at, entry in stored.entries.items() if entry.source == FROM_FILE}
            before, after = _authority(Catalog(stored.version, filed).config()), _authority(config)
            for action, lines in (("revoke", before - after), ("grant", after - before)):
                record = audit.record(now, FROM_FILE, action, *sorted(lines))
                await connection.execute(record.sql, *record.arguments)
            await connection.execute("DELETE FROM resources WHERE source = $1", FROM_FILE)
            await connection.copy_records_to_table(
                "resources", records=rows, columns=("kind", "name", "source", "sealed")
            )


def _updated(known: Catalog, changes: list[_Change], sealer: Sealer) -> Catalog:
    entries = known.entries.copy()
    for change in changes:
        if change.position is None:
            continue
        if change.sealed is None:
            del entries[change.position]
            continue
        kind, name, source = str(change.kind), str(change.name), str(change.source)
        value = msgspec.json.decode(sealer.open(f"{kind}/{name}", change.sealed))
        entries[change.position] = Entry(kind, name, source, value)
    # A commit may land after one that drew a later position.
    return Catalog(changes[0].version, {at: entries[at] for at in sorted(entries)})


def _authority(config: Config) -> set[str]:
    roles = config.roles.items()
    memberships = (f"{member} in role:{name}" for name, role in roles for member in role.members)
    return {*map(str, config.grants), *memberships}


def _entries(config: Config) -> Iterator[tuple[str, str, object]]:
    for kind, value in structs.asdict(config).items():
        match value:
            case dict():
                yield from ((kind, name, resource) for name, resource in value.items())
            case tuple():
                yield from ((kind, str(index), resource) for index, resource in enumerate(value))
            case _:
                yield kind, "", value


def _seal(sealer: Sealer, label: str, value: object) -> bytes:
    if isinstance(value, Resource) and value.has_url_token and not getattr(value, "token", None):
        value = structs.replace(value, token=sealer.token(label))
    return sealer.seal(label, msgspec.json.encode(value, enc_hook=Secret.reveal))
