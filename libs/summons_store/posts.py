"""What we have posted, or meant to."""

from datetime import datetime

from msgspec import Struct, structs

from summons_core.chat import Address
from summons_core.messages import Inbound, Post
from summons_store.leases import Lease
from summons_store.store import Store, Write, write


class Intent(Struct):
    attempts: int
    done: bool
    begun_at: datetime
    parts_sent: int


class SentPart(Struct):
    chat: str
    thread: str
    message: str


class OwnMessage(SentPart):
    post: Post


async def begin(store: Store, lease: Lease, post: Post, now: datetime) -> Intent | None:
    """Record the intent, and say how far earlier attempts came. None if the lease has gone."""
    return await store.row(
        Intent,
        """INSERT INTO posts (id, conversation, run, kind, body, begun_at)
           SELECT $1, $2, $3, $4, $5, $6 FROM leases WHERE name = $7 AND epoch = $8
           ON CONFLICT (id) DO UPDATE SET attempts = posts.attempts + 1
           RETURNING attempts, done, begun_at,
                     (SELECT count(*) FROM post_parts WHERE post = $1) AS parts_sent""",
        post.id,
        post.conversation,
        post.run,
        "edit" if post.edits else "private" if post.only_for else post.kind,
        structs.replace(post, files=(), sealed=b""),
        now,
        lease.name,
        lease.epoch,
    )


def sent(post: str, number: int, address: Address, message: str) -> Write:
    return write(
        "INSERT INTO post_parts VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
        post,
        number,
        address.room,
        address.chat,
        address.thread,
        message,
    )


def may_have_opened(post: str, now: datetime) -> Write:
    sql = "UPDATE posts SET opening_since = coalesce(opening_since, $2) WHERE id = $1"
    return write(sql, post, now)


def has_not_opened(post: str) -> Write:
    return write("UPDATE posts SET opening_since = NULL WHERE id = $1", post)


def done(post: str) -> Write:
    return write("UPDATE posts SET done = true WHERE id = $1", post)


async def first_part(store: Store, post: str) -> SentPart | None:
    return await store.row(
        SentPart,
        "SELECT chat, thread, message FROM post_parts WHERE post = $1 AND number = 0",
        post,
    )


async def own_message(store: Store, room: str, chat: str, message: str) -> OwnMessage | None:
    return await store.row(
        OwnMessage,
        """SELECT chat, thread, message, posts.body AS post
           FROM post_parts JOIN posts ON posts.id = post_parts.post
           WHERE room = $1 AND chat = $2 AND message = $3""",
        room,
        chat,
        message,
    )


async def chat_of(store: Store, room: str, message: str) -> str | None:
    """Where we sent a message, on a platform whose ids are unique across chats."""
    sql = "SELECT chat FROM post_parts WHERE room = $1 AND message = $2 LIMIT 1"
    return await store.value(str, sql, room, message)


class News(Struct):
    posts: list[tuple[int, Post]]  # with their positions
    settled: bool  # the message is decided, and no turn is under way for it


async def since(store: Store, message: Inbound, position: int) -> News:
    """The posts past `position` in the conversation of `message`."""
    return await store.one(
        News,
        """SELECT ARRAY(SELECT json_build_array(p.position, p.body)
                        FROM posts p JOIN conversations c ON c.id = p.conversation
                        WHERE room = $1 AND chat = $2 AND thread = $3 AND p.position > $5
                        ORDER BY p.position) AS posts,
                  EXISTS (SELECT FROM messages m LEFT JOIN runs ON runs.id = m.run
                          WHERE room = $1 AND chat = $2 AND m.id = $4
                            AND (run IS NULL OR state = 'closed' OR deadline IS NOT NULL))
                      AS settled""",
        message.address.room,
        message.address.chat,
        message.address.thread,
        message.id,
        position,
    )
