"""The threads that an adapter must read after an outage, where the platform cannot list them."""

from summons_store.store import Store


async def last_active(store: Store, room: str, chat: str, limit: int) -> list[str]:
    """The chat's threads in which a run was most recently given something."""
    return await store.values(
        str,
        """SELECT thread FROM conversations c JOIN messages m ON m.conversation = c.id
           WHERE c.room = $1 AND c.chat = $2 AND m.run IS NOT NULL
             AND thread <> '' AND thread NOT LIKE 'unopened:%'
           GROUP BY thread ORDER BY max(m.position) DESC LIMIT $3""",
        room,
        chat,
        limit,
    )


async def chats(store: Store, room: str) -> list[str]:
    return await store.values(str, "SELECT DISTINCT chat FROM conversations WHERE room = $1", room)
