"""A visitor's POST: checked, written to the transcript, and published."""

import math
from contextlib import suppress
from typing import Annotated

import msgspec
from litestar.exceptions import HTTPException
from litestar.exceptions.http_exceptions import RequestEntityTooLarge
from msgspec import Meta, Struct

from summons_bus.bus import Envelope
from summons_core import limits
from summons_core.chat import File, image_type
from summons_core.errors import Conflict
from summons_core.ids import digest, new_id
from summons_core.messages import Inbound
from summons_core.rate import RateLimit
from summons_pages.pages import AnyRequest
from summons_service.runtime import Runtime
from summons_store import webchat
from summons_webchat.stream import announce_message
from summons_webchat.visitors import Visitor


class Submission(Struct, forbid_unknown_fields=True):
    id: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_.-]{1,64}\Z")] = msgspec.field(
        default_factory=new_id
    )
    text: str = ""
    images: tuple[bytes, ...] = ()
    press: str = ""  # a button's command


class Intake:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._rate = RateLimit(limits.CHAT_LINK_MESSAGES_PER_MINUTE, 60)

    async def accept(self, visitor: Visitor, request: AnyRequest) -> str:
        """Return the entry's id once JetStream has the message."""
        _refuse_other_sites(request)
        self._count(visitor)  # before the body, which may be large
        submission = await _read(request)
        press, text = submission.press, submission.text
        shown = await self._label(visitor, press) if press else text

        address, id = visitor.address, f"visitor:{submission.id}"
        images = [_named(number, data) for number, data in enumerate(submission.images, 1)]
        message = Inbound(
            address=address,
            id=digest(address.thread, submission.id),
            channel=visitor.link,
            sender=visitor.sender,
            verb="button" if press else "mention",
            text=press or text,
            sent_at=self._runtime.clock.now(),
            direct=True,
            images=tuple(webchat.file_id(address, id, number) for number in range(len(images))),
        )
        kind: webchat.Kind = "press" if press else "message"
        writes = webchat.add(address, id, kind, shown, message.sent_at, files=images)
        envelope = Envelope.of(message, id=message.id)
        # The outbox makes sure that whatever the transcript shows is delivered, even if this
        # request dies here. Publishing as well gets the receipt; JetStream drops the second copy.
        with suppress(Conflict):  # a retry
            await self._runtime.commit(None, *writes, send=[envelope])
        await announce_message(self._runtime.bus, address)
        await self._runtime.bus.publish([envelope])
        return id

    def _count(self, visitor: Visitor) -> None:
        now = self._runtime.clock.now()
        if not self._rate.take(visitor.link, now):
            seconds = math.ceil(self._rate.wait(visitor.link, now))
            most = limits.CHAT_LINK_MESSAGES_PER_MINUTE
            raise HTTPException(
                f"This link takes {most} messages a minute; try again in {seconds} s.",
                status_code=429,
                headers={"Retry-After": str(seconds)},
            )

    async def _label(self, visitor: Visitor, command: str) -> str:
        for button in await webchat.buttons_on_offer(self._runtime.store, visitor.address):
            if button.command == command:
                return button.label
        raise HTTPException("This conversation offers no such button.", status_code=400)


def _refuse_other_sites(request: AnyRequest) -> None:
    if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise HTTPException("Another site may not post here.", status_code=403)
    # Over plain HTTP browsers omit that header. But another site can send JSON only with our
    # consent to a preflight request, which we never give.
    if request.content_type[0] != "application/json":
        raise HTTPException("Send the message as application/json.", status_code=415)


async def _read(request: AnyRequest) -> Submission:
    try:
        submission = msgspec.json.decode(await request.body(), type=Submission)
    except RequestEntityTooLarge as error:
        most = limits.CHAT_LINK_REQUEST_BYTES // limits.MIB
        raise HTTPException(f"The limit is {most} MiB a request.", status_code=413) from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise HTTPException(f"Cannot read the message: {error}", status_code=400) from error
    if excess := _excess(submission):
        raise HTTPException(f"The limit is {excess}.", status_code=413)
    if bool(submission.text.strip() or submission.images) == bool(submission.press):
        raise HTTPException("Send text or images, or else a press.", status_code=400)
    return submission


def _excess(submission: Submission) -> str | None:
    if len(submission.text) > limits.MESSAGE_CHARACTERS:
        return f"{limits.MESSAGE_CHARACTERS:,} characters a message"
    if len(submission.images) > limits.IMAGES_PER_MESSAGE:
        return f"{limits.IMAGES_PER_MESSAGE} images a message"
    if any(len(image) > limits.IMAGE_BYTES for image in submission.images):
        return f"{limits.IMAGE_BYTES // limits.MIB} MiB an image"
    return None


def _named(number: int, data: bytes) -> File:
    if media_type := image_type(data):
        return File(f"image-{number}.{media_type.removeprefix('image/')}", data)
    raise HTTPException(f"Image {number} is not a PNG, JPEG, GIF or WebP.", status_code=415)
