"""Fetches an image that someone attached."""

from collections.abc import Mapping
from http import HTTPStatus

import aiohttp

from summons_core import limits
from summons_core.errors import GiveUp, RateLimited, TryAgain

_TIMEOUT = aiohttp.ClientTimeout(total=50)  # within the time that the asker waits


def check_size(size: int | None) -> None:
    if size and size > limits.IMAGE_BYTES:
        raise GiveUp(f"the image is over the limit of {limits.IMAGE_BYTES // limits.MIB} MiB")


async def download(
    session: aiohttp.ClientSession, url: str, headers: Mapping[str, str] | None = None
) -> bytes:
    """No error names `url`, which may hold a credential.

    The caller checks that the host may see `headers`. aiohttp leaves Authorization out when a
    redirect leads to another origin.
    """
    try:
        async with session.get(url, headers=headers, timeout=_TIMEOUT) as response:
            _check_status(response)
            check_size(response.content_length)
            data = bytearray()
            async for chunk in response.content.iter_any():
                data += chunk
                check_size(len(data))
            return bytes(data)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise TryAgain(f"the download failed with {type(error).__name__}") from None


def _check_status(response: aiohttp.ClientResponse) -> None:
    reason = f"the download was answered with HTTP {response.status}"
    if response.status == HTTPStatus.TOO_MANY_REQUESTS:
        after = response.headers.get("Retry-After", "")
        raise RateLimited(reason, after=int(after) if after.isdecimal() else None)
    if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        raise TryAgain(reason)
    if response.status != HTTPStatus.OK:
        raise GiveUp(reason)
