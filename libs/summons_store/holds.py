"""Held calls, and the standing approvals that let one exact call through."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from summons_core.chat import Sender
from summons_core.ids import digest
from summons_store.store import Store, Write, require, write

Verdict = Literal["approved", "rejected"]
# An approved call is begun just before it runs, so that a crash cannot make it run twice.
State = Literal["held", "approved", "begun", "rejected", "expired", "withdrawn"]


class Result(Struct, frozen=True):
    text: str
    failed: bool


class HeldCall(Struct, frozen=True, kw_only=True):
    """The schema explains the fields."""

    id: str
    run: str
    tool: str
    arguments: str
    outside: bool
    expires_at: datetime
    explained: int
    state: State = "held"
    decider: Sender | None = None
    note: str = ""
    result: Result | None = None

    def waits(self, now: datetime) -> bool:
        return self.state == "held" and now < self.expires_at


class Found(Struct):
    call: HeldCall
    agent: str
    conversation: str
    run_is_open: bool


class StandingApproval(Struct):
    id: str
    agent: str
    tool: str
    approver: str
    made_at: datetime


def add(call: HeldCall) -> Write:
    return write(
        "INSERT INTO held_calls VALUES ($1, $2, $3, $4, $5, $6, $7)",
        *(call.id, call.run, call.tool, call.arguments),
        *(call.outside, call.expires_at, call.explained),
    )


async def find(store: Store, id: str) -> Found | None:
    return await store.row(
        Found,
        """SELECT to_json(h) AS call, agent, conversation, r.state = 'open' AS run_is_open
           FROM held_calls h JOIN runs r ON r.id = h.run WHERE h.id = $1""",
        id,
    )


async def uncollected(store: Store, run: str, tool: str, arguments: str) -> str | None:
    """The id of the same call from an MCP client, if that has yet to learn its result."""
    return await store.value(
        str,
        """SELECT id FROM held_calls
           WHERE run = $1 AND (NOT settled OR result IS NOT NULL)
             AND outside AND tool = $2 AND arguments = $3""",
        run,
        tool,
        arguments,
    )


def decide(id: str, verdict: Verdict, decider: Sender, note: str) -> Write:
    return _from(id, "held", "state = $3, decider = $4, note = $5", verdict, decider, note)


def explain(id: str, requests: int) -> Write:
    return _from(id, "held", "explained = $3", requests)


def begin(id: str) -> Write:
    return _from(id, "approved", "state = 'begun'")


def settle(call: HeldCall, state: State, result: Result | None = None) -> Write:
    """Loses to a decision made since `call` was read."""
    return _from(call.id, call.state, "state = $3, settled = true, result = $4", state, result)


def collect(id: str) -> Write:
    return write("UPDATE held_calls SET result = NULL WHERE id = $1", id)


def _from(id: str, state: State, changes: str, *arguments: object) -> Write:
    sql = f"UPDATE held_calls SET {changes} WHERE id = $1 AND state = $2 AND NOT settled"
    return require(f"{sql} RETURNING id", id, state, *arguments)


def approve_always(call: HeldCall, agent: str, approver: str, now: datetime) -> Write:
    return write(
        """INSERT INTO standing_approvals VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (call)
           DO UPDATE SET id = $2, approver = $5, made_at = $6""",
        digest(agent, call.tool, call.arguments),
        *(call.id, agent, call.tool, approver, now),
    )


async def is_always_approved(store: Store, agent: str, tool: str, arguments: str) -> bool:
    sql = "SELECT true FROM standing_approvals WHERE call = $1"
    return bool(await store.value(bool, sql, digest(agent, tool, arguments)))


async def standing_approvals(store: Store) -> list[StandingApproval]:
    return await store.rows(StandingApproval, "SELECT * FROM standing_approvals ORDER BY made_at")


def remove_standing_approval(id: str) -> Write:
    return require("DELETE FROM standing_approvals WHERE id = $1 RETURNING id", id)
