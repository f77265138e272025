"""Which of the router's requests the onboarding service has acted on."""

from summons_store.store import Store, Write, write


def add(id: str) -> Write:
    return write("INSERT INTO onboarding_handled VALUES ($1)", id)


async def exists(store: Store, id: str) -> bool:
    return bool(await store.value(bool, "SELECT true FROM onboarding_handled WHERE id = $1", id))
