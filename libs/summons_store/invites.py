"""Invites, and the one-time codes that their pages give out. Both are known only by digest."""

from datetime import datetime

from msgspec import Struct, structs

from summons_core.chat import Bot
from summons_store.store import Store, Write, require, write


class Invite(Struct):
    id: str
    token_digest: str
    folder: str
    inviter: str
    bot: Bot
    uses: int
    used: int
    revoked: bool
    expires_at: datetime

    def why_closed(self, now: datetime) -> str | None:
        if self.revoked:
            return "revoked"
        if self.used == self.uses:
            return "used up"
        return "expired" if self.expires_at <= now else None


class CodedInvite(Invite):
    code_expires_at: datetime


_OPEN = "NOT revoked AND used < uses AND expires_at > $1"


def add(invite: Invite) -> Write:
    sql = "INSERT INTO invites VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)"
    return write(sql, *structs.astuple(invite))


def revoke(id: str) -> Write:
    return write("UPDATE invites SET revoked = true WHERE id = $1", id)


async def all_open(store: Store, now: datetime) -> list[Invite]:
    return await store.rows(Invite, f"SELECT * FROM invites WHERE {_OPEN} ORDER BY expires_at", now)


async def by_id(store: Store, id: str) -> Invite | None:
    return await store.row(Invite, "SELECT * FROM invites WHERE id = $1", id)


async def by_token(store: Store, digest: str) -> Invite | None:
    return await store.row(Invite, "SELECT * FROM invites WHERE token_digest = $1", digest)


async def by_code(store: Store, digest: str) -> CodedInvite | None:
    return await store.row(
        CodedInvite,
        """SELECT invites.*, c.expires_at AS code_expires_at
           FROM invite_codes c JOIN invites ON id = invite WHERE digest = $1""",
        digest,
    )


def add_code(invite: str, digest: str, now: datetime, expires_at: datetime, most: int) -> Write:
    """A Conflict while the invite has `most` live codes."""
    return require(
        """INSERT INTO invite_codes SELECT $2, $1, $4
           WHERE (SELECT count(*) FROM invite_codes WHERE invite = $1 AND expires_at > $3) < $5
           RETURNING digest""",
        invite,
        digest,
        now,
        expires_at,
        most,
    )


def forget_codes(invite: str, expired_by: datetime) -> Write:
    sql = "DELETE FROM invite_codes WHERE invite = $1 AND expires_at < $2"
    return write(sql, invite, expired_by)


def spend_code(digest: str) -> Write:
    return require("DELETE FROM invite_codes WHERE digest = $1 RETURNING digest", digest)


def spend_use(id: str, now: datetime) -> Write:
    """Racing updates take the row in turn, and each checks the count that the last one left."""
    sql = f"UPDATE invites SET used = used + 1 WHERE id = $2 AND {_OPEN} RETURNING id"
    return require(sql, now, id)
