"""The streams and object stores, made by whichever service first finds them missing."""

from nats.js import JetStreamContext
from nats.js.api import ObjectStoreConfig, RetentionPolicy, StreamConfig
from nats.js.errors import NotFoundError

LARGE_MESSAGES = "summons-large-messages"
LARGE_REPLIES = "summons-large-replies"

_EVENT_SECONDS = 7 * 24 * 3600
_EVENT_BYTES = 2**28
_REPLY_SECONDS = 600


def stream_of(subject: str) -> str:
    return f"SUMMONS_{subject.split('.')[1].upper()}"


async def ensure_streams(jetstream: JetStreamContext, replicas: int) -> None:
    # A work queue keeps a message until it is acknowledged, with or without a consumer.
    streams = [
        StreamConfig(subjects=[f"summons.{stem}.>"], retention=RetentionPolicy.WORK_QUEUE)
        for stem in ("in", "run", "onboard", "out")
    ]
    streams.append(
        StreamConfig(subjects=["summons.event.>"], max_age=_EVENT_SECONDS, max_bytes=_EVENT_BYTES)
    )
    for stream in streams:
        assert stream.subjects
        name = stream_of(stream.subjects[0])
        try:
            await jetstream.stream_info(name)
        except NotFoundError:
            await jetstream.add_stream(stream, name=name, num_replicas=replicas)
    for bucket, seconds in ((LARGE_MESSAGES, None), (LARGE_REPLIES, _REPLY_SECONDS)):
        try:
            await jetstream.object_store(bucket)
        except NotFoundError:
            config = ObjectStoreConfig(bucket=bucket, ttl=seconds, replicas=replicas)
            await jetstream.create_object_store(bucket, config)
