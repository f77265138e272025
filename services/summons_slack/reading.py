"""Turns what Slack says into messages for the router, and quotes for an agent."""

from collections.abc import Sequence

from msgspec import structs

from summons_adapter.inlet import Inlet
from summons_adapter.reactions import Answer
from summons_core.chat import Address, Quote, Sender
from summons_core.messages import Inbound, Verb
from summons_slack import mrkdwn
from summons_slack.directory import Directory, channel_of, is_direct, principal
from summons_slack.wire import Message, Press, Reaction, Upload, time_of

_THUMBS = {"+1": "👍", "thumbsup": "👍", "-1": "👎", "thumbsdown": "👎"}


class Reader:
    def __init__(self, inlet: Inlet, directory: Directory) -> None:
        self._inlet = inlet
        self._directory = directory

    async def message(self, channel: str, message: Message) -> Inbound | None:
        directory = self._directory
        if not message.is_spoken or message.user == directory.me:
            return None
        address = await self._conversation(channel, message)
        direct = is_direct(address)
        verb: Verb
        if message.by_bot:
            verb, words, shared = "relayed", _everything(message), ""
        else:
            # What someone forwards, or a link's preview, is not their own words.
            shared = mrkdwn.laid_out(message.attachments)
            words, mentioned = mrkdwn.without_mention(message.text, directory.me)
            if _typed_blocks(message):
                mentioned = mrkdwn.mentions(message.blocks, directory.me)
            words += "".join(f" {_named(file)}" for file in message.files if not file.is_image)
            verb = "mention" if mentioned or direct else "message"
        await directory.learn_names([*_authors([message]), *mrkdwn.nameless_ids(words + shared)])
        sent_at = time_of(message.ts)
        return Inbound(
            address=address,
            id=message.ts,
            channel=channel,
            sender=self._sender(message),
            verb=verb,
            text=self._readable(words).strip(),
            sent_at=sent_at,
            direct=direct,
            top_level=not (direct or message.root),
            audience="private" if direct else None,
            images=tuple(file.url_private for file in message.files if file.is_image),
            replies_to=Quote("", "attached", self._readable(shared), sent_at) if shared else None,
            show_seen=True,
            fetch_history=direct or bool(message.root),
        )

    async def reaction(self, reaction: Reaction) -> Inbound | None:
        directory, item = self._directory, reaction.item
        if reaction.item_user not in (None, directory.me) or reaction.user == directory.me:
            return None
        chat = await directory.address(item.channel)
        if not (answer := await Answer.find(self._inlet, chat.chat, item.ts)):
            return None
        user = await directory.users.get(reaction.user)  # the event does not say if it is a bot
        name = reaction.reaction.partition("::")[0]  # less the skin tone
        return answer.reaction(
            _THUMBS.get(name, f":{name}:"),
            Sender(principal(user.id), user.shown_name, user.is_bot),
            self._inlet.clock.now(),
            channel=item.channel,
            direct=is_direct(chat),
        )

    async def press(self, press: Press) -> Inbound:
        (action,), user = press.actions, press.user.id
        address = await self._conversation(press.channel.id, press.message)
        await self._directory.learn_names([user])
        return Inbound(
            address=address,
            id=f"{press.message.ts}:{user}:{action.action_ts}",
            channel=channel_of(address),
            sender=Sender(principal(user), self._directory.name(user)),
            verb="button",
            text=action.value,
            sent_at=self._inlet.clock.now(),
            direct=is_direct(address),
        )

    async def quotes(self, messages: Sequence[Message]) -> list[Quote]:
        texts = [_everything(message) for message in messages]
        mentioned = mrkdwn.nameless_ids("\n".join(texts))
        await self._directory.learn_names([*_authors(messages), *mentioned])
        return [
            Quote(self._id(m), self._sender(m).name, self._readable(text), time_of(m.ts))
            for m, text in zip(messages, texts, strict=True)
        ]

    async def _conversation(self, channel: str, message: Message) -> Address:
        """A message at the top of a channel is the root of its own thread."""
        address = await self._directory.address(channel, message.root)
        if message.root or is_direct(address):
            return address
        return structs.replace(address, thread=message.ts)

    def _id(self, message: Message) -> str:
        """An upload tells us no `ts`, so a file of ours is on record under the file's id."""
        is_our_file = message.files and message.user == self._directory.me
        return message.files[0].id if is_our_file else message.ts

    def _sender(self, message: Message) -> Sender:
        id = message.user or message.bot_id or ""
        if not message.by_bot:
            return Sender(principal(id), self._directory.name(id))
        name = message.username or (message.bot_profile and message.bot_profile.name) or id
        return Sender(principal(id), name, bot=True)

    def _readable(self, text: str) -> str:
        return mrkdwn.readable(text, self._directory.name)


def _authors(messages: Sequence[Message]) -> list[str]:
    return [message.user for message in messages if message.user and not message.by_bot]


def _typed_blocks(message: Message) -> bool:
    match message.blocks:
        case [{"type": "rich_text"}, *_]:
            return True
    return False


def _everything(message: Message) -> str:
    """In mrkdwn. A person's blocks only repeat their text; a bot's are often all that it says."""
    if not (message.by_bot or message.attachments or message.files):
        return message.text
    blocks = mrkdwn.laid_out(message.blocks) if message.by_bot else ""
    text = "" if message.text in blocks else message.text
    return mrkdwn.laid_out([text, blocks, message.attachments, *map(_named, message.files)])


def _named(file: Upload) -> str:
    """Lets the agent know of what it is not shown."""
    return f"[file: {mrkdwn.escape(file.name or file.id)}]"
