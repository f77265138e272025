"""One bot's connection to Telegram."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace

import structlog
from aiogram.methods import GetChat, GetChatMember, GetMe, SetMyCommands
from aiogram.types import BotCommand, Chat, User

from summons_adapter.inlet import Inlet
from summons_adapter.pacing import Pace
from summons_adapter.platform import Part, Platform, Sent
from summons_core.chat import Address, Audience, Bot, Sender
from summons_core.commands import COMMANDS
from summons_core.errors import GiveUp, SummonsError
from summons_core.resources import TelegramRoom
from summons_telegram import sending
from summons_telegram.api import Api, Migrated
from summons_telegram.formatting import splitter
from summons_telegram.names import audience_of, chat_id_of, jid, migration
from summons_telegram.polling import Poller

_PRIVACY_MODE = (
    "privacy mode keeps @mentions in groups from the bot; make it an admin there, or send "
    "/setprivacy to @BotFather, choose Disable, then remove the bot from the group and add it again"
)

log = structlog.get_logger()


class Telegram(Platform):
    # A message a second, of which a short burst is tolerated, and twenty a minute in a group.
    chat_pace = (Pace(4, 4), Pace(20, 60))
    room_pace = (Pace(30, 1),)

    _poller: Poller

    def __init__(self, inlet: Inlet, room: TelegramRoom) -> None:
        self._inlet = inlet
        self._api = Api(room)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        async with aclosing(self._api):
            me = User.model_validate(await self._api.call(GetMe(), seconds=15))
            if not me.can_read_all_group_messages:
                log.warning("telegram.privacy_mode", room=self._inlet.room, advice=_PRIVACY_MODE)
            log.info("telegram.connected", room=self._inlet.room, bot=f"@{me.username}")
            await self._list_commands()
            self.bot = Bot(f"@{me.username}", "Telegram", f"https://t.me/{me.username}?start=")
            self._poller = Poller(self._inlet, self._api, me)
            yield

    async def receive(self) -> None:
        await self._poller.run()

    def split(self, markdown: str, signature: str) -> Sequence[str]:
        return splitter.split(markdown, signature)

    async def send(self, part: Part) -> Sent:
        try:
            return Sent(await sending.send(self._api, part))
        except Migrated as migrated:
            return await self._send_after_migration(part, migrated.chat_id)

    async def edit(self, message: str, part: Part) -> None:
        await sending.edit(self._api, message, part)

    async def audience(self, address: Address) -> Audience:
        return await self._audience(chat_id_of(address))

    async def image(self, reference: str) -> bytes:
        return await self._api.image(reference)

    async def is_member(self, user: str, group: str) -> bool:
        return await self._chat_with(int(user), int(group)) is not None

    async def is_private_member(self, user: str, channel: str) -> bool:
        chat_id = await self._chat_with(int(user), int(channel))
        return chat_id is not None and await self._audience(chat_id) == "private"

    async def channel_jid(self, channel: str) -> str:
        return jid(int(channel))

    async def direct_address(self, person: Sender) -> Address:
        return self._inlet.address(person.id)

    async def _list_commands(self) -> None:
        """Only the menu depends on this: a command that is typed works without it."""
        menu = [BotCommand(command=c.name[1:], description=c.help) for c in COMMANDS.values()]
        try:
            await self._api.call(SetMyCommands(commands=menu), seconds=3)
        except SummonsError as error:
            log.warning("telegram.no_command_list", room=self._inlet.room, why=str(error))

    async def _send_after_migration(self, part: Part, chat_id: int) -> Sent:
        audience = await self._audience(chat_id)  # making a group public is what often upgrades it
        moved = migration(self._inlet, chat_id_of(part.address), chat_id, audience)
        await self._inlet.publish(moved)
        if audience == "public" and part.post.audience == "private":
            raise GiveUp("the group has become public")
        # Message ids start again in the new chat.
        message = await sending.send(self._api, replace(part, address=moved.address, reply_to=""))
        return Sent(message, chat=moved.address.chat)

    async def _audience(self, chat_id: int) -> Audience:
        return audience_of(Chat.model_validate(await self._api.call(GetChat(chat_id=chat_id))))

    async def _chat_with(self, user_id: int, chat_id: int) -> int | None:
        """The chat's present id, if the user is in it."""
        try:
            member = await self._api.call(GetChatMember(chat_id=chat_id, user_id=user_id))
        except Migrated as migrated:
            return await self._chat_with(user_id, migrated.chat_id)
        except GiveUp as error:  # it has never seen the user, or the bot is not in the chat
            log.warning("telegram.no_member", room=self._inlet.room, chat=chat_id, why=str(error))
            return None
        # Someone who is restricted may be in the chat or out of it.
        inside = member["status"] in ("creator", "administrator", "member") or member.get(
            "is_member"
        )
        return chat_id if inside else None
