"""The data folder: who holds it, its key, and where its servers can be reached."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from summons_core.errors import FixSetup

ServerName = Literal["nats", "postgres"]

ROLE = "summons"


@contextmanager
def claim(data: Path) -> Iterator[None]:
    """Create the folder and keep other instances out until the block, or the process, ends."""
    with ExitStack() as stack:
        try:
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            data.chmod(0o700)
            fcntl.flock(stack.enter_context(opened(data)), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FixSetup(
                f"Summons is already running on {data}: stop it, or choose another --data folder."
            ) from None
        except OSError as error:
            raise FixSetup(f"Cannot use {data} as the data folder: {error.strerror}.") from None
        yield


def instance_key(data: Path) -> str:
    """The key that seals this instance's secrets. The caller holds the claim."""
    path = data / "key"
    if not path.exists():
        write_private(path, secrets.token_urlsafe(32))
    return path.read_text().strip()


def running_instance(data: Path) -> tuple[str, str]:
    """The database URL and the NATS URL of the instance that runs on this folder."""
    _, nats_url = _announced_url(data, "postgres"), _announced_url(data, "nats")
    # Another process's descriptors may be closed to us, so this one stays open for the URL.
    return database_url(os.open(data / "postgres", os.O_PATH)), nats_url


def database_url(cluster: int) -> str:
    """A way to the socket in an open cluster folder, short enough whatever the folder's path."""
    return f"postgresql://{ROLE}@/postgres?host=/proc/{os.getpid()}/fd/{cluster}&port=5432"


def server_pid(data: Path, name: ServerName) -> int:
    """The process most recently started for this server."""
    return int(pid_file(data, name).read_text())


def pid_file(data: Path, name: ServerName) -> Path:
    return data / f"{name}.pid"


@contextmanager
def announce(data: Path, name: ServerName, url: str) -> Iterator[None]:
    """Publish a server's URL. It counts only while locked, so one left by a crash is ignored."""
    path = data / f"{name}.url"
    write_private(path, url, durable=False)
    with path.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _announced_url(data: Path, name: ServerName) -> str:
    try:
        with suppress(FileNotFoundError), (data / f"{name}.url").open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return file.read()
    except OSError as error:
        raise FixSetup(f"Cannot read the data folder {data}: {error.strerror}.") from None
    raise FixSetup(f"Summons is not running on {data}: start it with `summons up`.")


def write_private(path: Path, text: str, *, durable: bool = True) -> None:
    """Replace a file in one step, readable by its owner alone."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(text)
        draft.flush()
        if durable:
            os.fsync(draft.fileno())
    Path(draft.name).replace(path)
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    with opened(folder) as descriptor:
        os.fsync(descriptor)


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    """A descriptor for the folder, which children get only when it is passed to them."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
