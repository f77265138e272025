"""Posts and uploads, and finding one whose outcome is unknown."""

from dataclasses import replace
from datetime import datetime, timedelta

from msgspec import structs

from summons_adapter.inlet import Inlet
from summons_adapter.platform import Part, Sent
from summons_core.chat import File
from summons_core.errors import GiveUp
from summons_core.text import plain
from summons_slack.api import Api
from summons_slack.directory import channel_of
from summons_slack.formatting import content
from summons_slack.history import History
from summons_slack.wire import Message, Reference, ts_of

_CLOCK_SKEW = timedelta(minutes=5)


class Courier:
    def __init__(self, inlet: Inlet, api: Api, history: History, me: str) -> None:
        self._inlet = inlet
        self._api = api
        self._history = history
        self._me = me

    async def send(self, part: Part) -> Sent:
        if part.file is None:
            return _sent(part, await self._post(part))
        if not part.opens:
            return Sent(await self._upload(part, part.file))
        # An upload tells us no `ts`, so it cannot be a thread's root.
        root = await self._post(replace(part, text=plain(part.opens)))
        inside = replace(part, address=structs.replace(part.address, thread=root))
        return Sent(await self._upload(inside, part.file), root)

    async def edit(self, message: str, part: Part) -> None:
        arguments = content(part.text, part.buttons)
        await self._api.call(
            self._api.web.chat_update(channel=channel_of(part.address), ts=message, **arguments)
        )

    async def find(self, part: Part, since: datetime) -> Sent | None:
        after = ts_of(since - _CLOCK_SKEW)
        for message in reversed(await self._history.latest(part.address, after)):
            if message.user == self._me and (sent := await self._recognise(part, message)):
                return sent
        return None

    async def _recognise(self, part: Part, message: Message) -> Sent | None:
        if part.file is None:
            is_it = message.metadata and message.metadata.event_payload == {"key": part.key}
            return _sent(part, message.ts) if is_it else None
        # Files carry no metadata: ours has the same name and size, and no post accounts for it.
        for file in message.files:
            alike = (file.name, file.size) == (part.file.name, len(part.file.data))
            if alike and not await self._inlet.own_message(part.address.chat, file.id):
                return Sent(file.id)
        return None

    async def _post(self, part: Part) -> str:
        request = self._api.web.chat_postMessage(
            channel=channel_of(part.address),
            thread_ts=part.address.thread or None,
            metadata={"event_type": "summons_post", "event_payload": {"key": part.key}},
            # A preview would have Slack fetch any address that an agent was talked into writing.
            unfurl_links=False,
            unfurl_media=False,
            **content(part.text, part.buttons),
        )
        return await self._api.get(request, "ts", str)

    async def _upload(self, part: Part, file: File) -> str:
        if not file.data:
            raise GiveUp("Slack takes no empty file")
        request = self._api.web.files_upload_v2(
            channel=channel_of(part.address),
            thread_ts=part.address.thread or None,
            filename=file.name,
            file=file.data,
        )
        return (await self._api.get(request, "file", Reference)).id


def _sent(part: Part, ts: str) -> Sent:
    """A thread has no title of its own: the message that opens it serves as one."""
    return Sent(ts, ts if part.opens else "")
