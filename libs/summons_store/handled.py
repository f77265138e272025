"""Bus messages that have been acted on, and leave no other record of that."""

from summons_store.store import Store, Write, write


def add(id: str) -> Write:
    return write("INSERT INTO handled VALUES ($1)", id)


async def exists(store: Store, id: str) -> bool:
    return bool(await store.value(bool, "SELECT true FROM handled WHERE id = $1", id))
