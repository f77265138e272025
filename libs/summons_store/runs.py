"""Runs. A run is open, then ending until its closing line is committed, then closed."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct, structs

from summons_core.chat import Address, Audience
from summons_core.messages import Inbound, shard_of
from summons_store.holds import HeldCall
from summons_store.store import Store, Write, require

State = Literal["open", "ending", "closed"]
Outcome = Literal["finished", "quiet", "stopped", "exposed", "unconfigured", "failed"]


class NewRun(Struct, kw_only=True):
    id: str
    session: str
    conversation: str
    agent: str
    target: str | None
    origin: str  # what its limits are counted against, such as rooms.team
    owner: str
    asker: str
    announced: bool  # it has an opening line, and so gets a closing line
    quiet_minutes: tuple[float, float]
    started_at: datetime
    topic: str = ""
    side: bool = False
    root: bool = False  # passes grant checks and holds, but not the public-channel rule
    depth: int = 0  # how many delegations lie between it and a person's request
    branch: str | None = None


class Request(Struct):
    position: int
    message: Inbound


class Run(NewRun, kw_only=True):
    """A run with all that its next step depends on. The schema explains the counters."""

    state: State
    received: int
    relayed: int
    taken: int
    turns: int
    turn_steps: int
    tool_calls: int
    cost: float
    deadline: datetime | None
    summary: str | None
    outcome: Outcome | None
    closed_at: datetime | None
    address: Address
    audience: Audience
    first_step: int
    steps: int
    read_position: int
    read_message: str
    requests: list[Request]  # received and not yet taken, oldest first
    has_context: bool  # something else was said since the agent last read
    held: list[HeldCall]  # not yet settled, oldest first
    config_version: int

    @property
    def own_held_call(self) -> HeldCall | None:
        """The call that the agent's turn stands still for."""
        return next((call for call in self.held if not call.outside), None)

    @property
    def for_client(self) -> bool:
        """It was asked nothing, and is open only so that an MCP client can call tools in it."""
        return not self.received

    def quiet_time(self, taken: int) -> timedelta:
        return timedelta(minutes=self.quiet_minutes[taken - self.relayed > 1])


class Due(Struct):
    id: str
    shard: int


async def load(store: Store, id: str) -> Run | None:
    return await store.row(
        Run,
        """SELECT r.*, s.audience, s.first_step, s.steps, s.read_position, s.read_message,
                  json_build_object('platform', c.platform, 'room', c.room,
                                    'chat', c.chat, 'thread', c.thread) AS address,
                  ARRAY(SELECT json_build_object('position', position, 'message', body)
                        FROM messages
                        WHERE conversation = c.id AND position > s.read_position AND run = r.id
                        ORDER BY position) AS requests,
                  EXISTS (SELECT FROM messages
                          WHERE conversation = c.id AND position > s.read_position
                            AND run IS DISTINCT FROM r.id)
                  OR EXISTS (SELECT FROM posts
                             WHERE conversation = c.id AND position > s.read_position
                               AND run <> r.id) AS has_context,
                  ARRAY(SELECT to_json(h) FROM held_calls h WHERE run = r.id AND NOT settled
                        ORDER BY expires_at) AS held,
                  (SELECT version FROM config_version) AS config_version
           FROM runs r
           JOIN sessions s ON s.id = r.session
           JOIN conversations c ON c.id = r.conversation
           WHERE r.id = $1""",
        id,
    )


async def due(store: Store, shards: Collection[int], now: datetime) -> list[Due]:
    return await store.rows(
        Due,
        """SELECT id, shard FROM runs
           WHERE closed_at IS NULL AND shard = ANY($1)
             AND (deadline IS NULL OR deadline <= $2 OR id IN (
                 SELECT run FROM held_calls
                 WHERE NOT settled AND (state <> 'held' OR expires_at <= $2)))""",
        shards,
        now,
    )


async def unclosed(store: Store, ids: Collection[str]) -> list[str]:
    sql = "SELECT id FROM runs WHERE id = ANY($1) AND state <> 'closed'"
    return await store.values(str, sql, ids)


async def senders(store: Store, run: Run) -> list[str]:
    """Whoever started or joined it."""
    sql = "SELECT DISTINCT sender FROM messages WHERE conversation = $1 AND run = $2"
    return await store.values(str, sql, run.conversation, run.id)


async def may_start(store: Store, origin: str, since: datetime, most: int) -> bool:
    return bool(await store.value(bool, "SELECT may_start($1, $2, $3)", origin, since, most))


def count_start(origin: str, since: datetime, most: int) -> Write:
    return require("SELECT WHERE may_start($1, $2, $3)", origin, since, most)


def add(run: NewRun, **counters: object) -> Write:
    """`counters` are for a run that does not begin with a request."""
    columns = structs.asdict(run) | counters | {"shard": shard_of(run.conversation)}
    places = ", ".join(f"${number + 1}" for number in range(len(columns)))
    sql = f"INSERT INTO runs ({', '.join(columns)}) VALUES ({places}) RETURNING id"
    return require(sql, *columns.values())


def join(id: str, *, announced: bool, depth: int) -> Write:
    """Also undoes `set_aside`.

    Agents that write to each other's open runs sink deeper, until a request comes from outside.
    """
    return _while_open(
        id,
        """received = received + 1, deadline = NULL, side = false, announced = announced OR $3,
           depth = CASE WHEN $2::int = 0 THEN 0 ELSE greatest(depth, $2) END""",
        depth,
        announced,
    )


def relay(id: str) -> Write:
    """`join`, for a webhook or a schedule, which come on another lane than mentions do.

    Either locks the run before its message draws a position, since required writes go first. So a
    run's requests commit in the order of their positions, and the read cursor skips none.
    """
    return _while_open(id, "received = received + 1, relayed = relayed + 1, deadline = NULL")


def set_aside(id: str) -> Write:
    """As a side run it no longer owns its conversation, and closes once its turn is over."""
    return _while_open(id, "side = true, deadline = NULL")


def continue_turn(id: str, *, taken: int, cost: float) -> Write:
    """The model has asked for tools."""
    return _while_open(
        id,
        "taken = $2, cost = cost + $3, turn_steps = turn_steps + 1, summary = NULL",
        taken,
        cost,
    )


def end_turn(id: str, *, taken: int, cost: float, quiet_until: datetime) -> Write:
    """A request that joined meanwhile keeps the quiet clock from starting."""
    return _while_open(
        id,
        """taken = $2, cost = cost + $3, turns = turns + 1, turn_steps = 0, summary = NULL,
           deadline = CASE WHEN received = $2 THEN $4::timestamptz END""",
        taken,
        cost,
        quiet_until,
    )


def add_cost(id: str, cost: float) -> Write:
    return _while_open(id, "cost = cost + $2", cost)


def count_tool_call(id: str, *, summary: str | None, quiet_until: datetime | None = None) -> Write:
    """`quiet_until` is for a call that may come between turns."""
    return _while_open(
        id,
        """tool_calls = tool_calls + 1, summary = coalesce($2, summary),
           deadline = CASE WHEN turn_steps = 0 AND received = taken AND $2 IS NULL
                           THEN coalesce($3, deadline) END""",
        summary,
        quiet_until,
    )


def wait(run: Run, until: datetime) -> Write:
    """For a held call. A request that joined since `run` was read is still to be looked at."""
    return _while_open(
        run.id, "deadline = CASE WHEN received = $2 THEN $3::timestamptz END", run.received, until
    )


def rouse(id: str) -> Write:
    """A held call has changed. A turn that waited for it has work again."""
    return _while_open(id, "deadline = CASE WHEN turn_steps = 0 THEN deadline END")


def end(id: str, outcome: Outcome) -> Write:
    """Any service may end a run. Wake it, and the run service posts the closing line."""
    return _while_open(id, "state = 'ending', outcome = $2, deadline = NULL", outcome)


def close(run: Run, outcome: Outcome, now: datetime) -> Write:
    """Loses to a request that joined since `run` was read."""
    return require(
        """UPDATE runs SET state = 'closed', outcome = $4, closed_at = $5
           WHERE id = $1 AND state = $2 AND received = $3 RETURNING id""",
        run.id,
        run.state,
        run.received,
        outcome,
        now,
    )


def _while_open(id: str, changes: str, *arguments: object) -> Write:
    sql = f"UPDATE runs SET {changes} WHERE id = $1 AND state = 'open' RETURNING id"
    return require(sql, id, *arguments)
