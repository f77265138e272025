"""Turns an update into messages for the router."""

from aiogram.types import (
    CallbackQuery,
    Message,
    MessageReactionUpdated,
    ReactionTypeEmoji,
    Update,
    User,
)

from summons_adapter.inlet import Inlet
from summons_adapter.reactions import Answer
from summons_core.messages import Inbound, Moved
from summons_telegram.names import audience_of, is_direct, jid, migration, person
from summons_telegram.reading import Reading

KINDS = ["message", "message_reaction", "callback_query"]  # edits start nothing, so are not sent


async def translate(inlet: Inlet, me: User, update: Update) -> Inbound | Moved | None:
    if message := update.message:
        return _migration(inlet, message) or _message(inlet, me, message)
    if update.message_reaction:
        return await _reaction(inlet, update.message_reaction)
    if update.callback_query:
        return await _press(inlet, update.callback_query)
    return None


def _migration(inlet: Inlet, notice: Message) -> Moved | None:
    """The old chat and the new each get a notice, in either order."""
    chat = notice.chat
    if notice.migrate_to_chat_id:
        return migration(inlet, chat.id, notice.migrate_to_chat_id, None)
    if notice.migrate_from_chat_id:
        return migration(inlet, notice.migrate_from_chat_id, chat.id, audience_of(chat))
    return None


def _message(inlet: Inlet, me: User, message: Message) -> Inbound | None:
    reading, chat = Reading(message, me), message.chat
    if reading.is_empty:
        return None
    # A chain of replies has a thread id as well, but is no topic.
    thread = str(message.message_thread_id) if message.is_topic_message else ""
    quote, quoted_images = reading.replied_to()
    return Inbound(
        address=inlet.address(jid(chat.id), thread),
        id=str(message.message_id),
        channel=str(chat.id),
        sender=reading.sender,
        verb=reading.verb,
        text=reading.text,
        sent_at=message.date,
        direct=is_direct(chat),
        audience=audience_of(chat),
        images=reading.images + quoted_images,
        replies_to=quote,
    )


async def _reaction(inlet: Inlet, change: MessageReactionUpdated) -> Inbound | None:
    added = [reaction for reaction in change.new_reaction if reaction not in change.old_reaction]
    if not added or change.user is None:  # taken back, or anonymous
        return None
    chat = change.chat
    answer = await Answer.find(inlet, jid(chat.id), str(change.message_id))
    if answer is None:
        return None
    return answer.reaction(
        added[0].emoji if isinstance(added[0], ReactionTypeEmoji) else "a custom emoji",
        person(change.user),
        change.date,
        channel=str(chat.id),
        direct=is_direct(chat),
        audience=audience_of(chat),
    )


async def _press(inlet: Inlet, query: CallbackQuery) -> Inbound | None:
    if query.message is None or query.data is None:
        return None
    chat = query.message.chat
    # An old message comes without its topic, which our own record has.
    own = await inlet.own_message(jid(chat.id), str(query.message.message_id))
    if own is None:
        return None
    return Inbound(
        address=inlet.address(own.chat, own.thread),
        id=f"press:{query.id}",
        channel=str(chat.id),
        sender=person(query.from_user),
        verb="button",
        text=query.data,
        sent_at=inlet.clock.now(),
        direct=is_direct(chat),
        audience=audience_of(chat),
    )
