"""What a run's page shows."""

from datetime import datetime

from msgspec import Struct

from summons_core.messages import Inbound, Post
from summons_store.runs import Outcome, State
from summons_store.store import Store


class Facts(Struct):
    """Nothing here goes beyond the run's opening and closing lines."""

    id: str
    agent: str
    state: State
    outcome: Outcome | None
    started_at: datetime
    closed_at: datetime | None
    turns: int  # also one that is under way, or that the run ended in
    tool_calls: int
    cost: float


class Said(Struct):
    position: int
    at: datetime
    body: Inbound | Post


async def facts(store: Store, run: str) -> Facts | None:
    return await store.row(
        Facts,
        """SELECT id, agent, state, outcome, started_at, closed_at, tool_calls, cost,
                  turns + (turn_steps > 0)::int AS turns
           FROM runs WHERE id = $1""",
        run,
    )


async def said(store: Store, run: str, after: int, limit: int) -> list[Said]:
    """Requests and posts, oldest first. A post for one person alone may hold a credential."""
    return await store.rows(
        Said,
        """WITH its AS (SELECT conversation FROM runs WHERE id = $1)
           SELECT position, decided_at AS at, body FROM messages JOIN its USING (conversation)
           WHERE run = $1 AND position > $2
           UNION ALL
           SELECT position, begun_at, body FROM posts JOIN its USING (conversation)
           WHERE run = $1 AND position > $2 AND kind NOT IN ('private', 'status', 'edit')
           ORDER BY position LIMIT $3""",
        run,
        after,
        limit,
    )
