"""The configuration in Postgres: one sealed row per resource."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, structs

from summons_core.resources import Config, Resource
from summons_core.secret import Secret
from summons_store.sealing import Sealer
from summons_store.store import Store, store_errors

_FROM_FILE = "file"


class _Row(Struct):
    version: int
    kind: str | None
    name: str | None
    sealed: bytes | None


async def version(store: Store) -> int:
    return await store.value(int, "SELECT version FROM config_version") or 0


async def load(store: Store, sealer: Sealer) -> tuple[int, Config]:
    rows = await store.rows(
        _Row,
        """SELECT version, kind, name, sealed FROM config_version LEFT JOIN resources ON true
           ORDER BY position""",
    )
    tree: dict[str, Any] = {}
    empty = Config()
    for row in rows:
        if row.kind is None or row.sealed is None:
            continue
        value = msgspec.json.decode(sealer.open(f"{row.kind}/{row.name}", row.sealed))
        match getattr(empty, row.kind):
            case dict():
                tree.setdefault(row.kind, {})[row.name] = value
            case tuple():
                tree.setdefault(row.kind, []).append(value)
            case _:
                tree[row.kind] = value
    return rows[0].version, msgspec.convert(tree, Config, dec_hook=lambda _, text: Secret(text))


async def apply(store: Store, sealer: Sealer, config: Config) -> None:
    """Replace everything that came from the file."""
    await load(store, sealer)  # a wrong key must not seal over what the right one can open
    rows = [
        (kind, name, _FROM_FILE, _seal(sealer, f"{kind}/{name}", value))
        for kind, name, value in _entries(config)
    ]
    with store_errors():
        async with store.pool.acquire() as connection, connection.transaction():
            await connection.execute("UPDATE config_version SET version = version + 1")
            await connection.execute("DELETE FROM resources WHERE source = $1", _FROM_FILE)
            await connection.copy_records_to_table(
                "resources", records=rows, columns=("kind", "name", "source", "sealed")
            )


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
