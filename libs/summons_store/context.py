"""What was said in a conversation since a session last read it."""

from datetime import datetime

from msgspec import Struct

from summons_core.chat import Quote, handle
from summons_core.messages import Inbound, Post
from summons_store.runs import Run
from summons_store.store import Store


class _Said(Struct):
    body: Inbound | Post
    at: datetime

    def quote(self) -> Quote:
        said = self.body
        if isinstance(said, Post):
            return Quote(said.id, f"{handle(said.agent)} (agent)", said.text, self.at)
        text = " ".join([said.text, *["[image]"] * len(said.images)]).strip()
        return Quote(said.id, said.sender.name, text, said.sent_at)


async def stored(store: Store, run: Run, before: int, limit: int) -> list[Quote]:
    """People's messages, and the answers of other sessions. The newest `limit`, oldest first."""
    said = await store.rows(
        _Said,
        """(SELECT position, body, decided_at AS at FROM messages
            WHERE conversation = $1 AND position > $2 AND position < $3
              AND run IS DISTINCT FROM $4 AND fate IN ('observed', 'started', 'joined')
            ORDER BY position DESC LIMIT $6)
           UNION ALL
           (SELECT position, body, begun_at FROM posts JOIN runs ON runs.id = posts.run
            WHERE posts.conversation = $1 AND position > $2 AND position < $3
              AND kind = 'answer' AND done AND runs.session <> $5
            ORDER BY position DESC LIMIT $6)
           ORDER BY position DESC LIMIT $6""",
        run.conversation,
        run.read_position,
        before,
        run.id,
        run.session,
        limit,
    )
    return [entry.quote() for entry in reversed(said)]


async def not_context(store: Store, run: Run, ids: list[str]) -> set[str]:
    """Of the platform's message ids: requests, commands, refusals, and our own lines."""
    found = await store.values(
        str,
        """SELECT id FROM messages
           WHERE room = $1 AND chat = $2 AND id = ANY($3)
             AND (run = $4 OR fate IN ('refused', 'command'))
           UNION ALL
           SELECT message FROM post_parts
           JOIN posts ON posts.id = post_parts.post LEFT JOIN runs ON runs.id = posts.run
           WHERE room = $1 AND chat = $2 AND message = ANY($3)
             AND (runs.session = $5 OR kind IN ('opening', 'status', 'closing'))""",
        run.address.room,
        run.address.chat,
        ids,
        run.id,
        run.session,
    )
    return set(found)
