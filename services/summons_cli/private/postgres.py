"""A private Postgres, on a unix socket inside its own 0700 folder.

Every path given to Postgres or its clients goes through an open descriptor (/proc/PID/fd/N).
That fits a socket's 107 bytes wherever the folder is, and lets an unprivileged server work
below folders that only root may enter, without user namespaces.
"""

import asyncio
import os
import pwd
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from summons_cli.private.folder import ROLE, database_url, opened, sync_folder
from summons_cli.private.processes import Command, find_program, mark_of
from summons_cli.private.supervisor import Server
from summons_core.errors import FixSetup

DEBIAN_VERSIONS = Path("/usr/lib/postgresql")
SETTINGS = {
    "listen_addresses": "",
    "unix_socket_permissions": "0700",
    "fsync": "on",
    "synchronous_commit": "on",
    "full_page_writes": "on",
    "shared_buffers": "32MB",
    "max_wal_size": "256MB",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "max_logical_replication_workers": "0",
    # The default would leave files in /dev/shm after a kill.
    "dynamic_shared_memory_type": "mmap",
    "timezone": "UTC",
    "log_checkpoints": "off",
    # An error's statement and detail can quote what people wrote.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}


@asynccontextmanager
async def private_postgres(data: Path) -> AsyncIterator[str]:
    """Yield a superuser's URL for a supervised server whose cluster is under `data`."""
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    cluster = data / "postgres"
    if not cluster.exists():
        await _create_cluster(cluster)
    program = _find("postgres", major=(cluster / "PG_VERSION").read_text().strip())
    mark = mark_of(data)
    with opened(cluster) as descriptor:
        inside = f"/proc/self/fd/{descriptor}"
        # Every backend shows cluster_name in its title.
        settings = SETTINGS | {"unix_socket_directories": inside, "cluster_name": mark}
        server = Server(
            name="postgres",
            data=data,
            mark=mark,
            url=database_url(descriptor),
            command=Command(
                [program, "-D", inside, *(f"--{key}={value}" for key, value in settings.items())],
                data / "postgres.log",
                pass_fds=[descriptor],
                run_as=_hand_over(cluster),
            ),
            is_ready=partial(_is_ready, cluster),
            lock_files=[cluster / "postmaster.pid", cluster / ".s.PGSQL.5432.lock"],
        )
        async with server.supervised():
            yield server.url


async def _create_cluster(cluster: Path) -> None:
    """Build it under another name, so that a cluster that exists is whole and on disk."""
    program = _find("initdb")
    for abandoned in cluster.parent.glob("initdb-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    draft = Path(tempfile.mkdtemp(prefix="initdb-", dir=cluster.parent))
    options = ["--encoding=UTF8", "--locale=C", "--auth-local=trust", "--auth-host=reject"]
    with opened(draft) as descriptor:
        command = Command(
            [program, f"--pgdata=/proc/self/fd/{descriptor}/.", f"--username={ROLE}", *options],
            cluster.with_suffix(".log"),
            pass_fds=[descriptor],
            run_as=_hand_over(draft),
        )
        process = await command.start()
    try:
        if await process.wait() != 0:
            raise command.failure()
    except asyncio.CancelledError:
        process.terminate()
        await process.wait()
        raise
    draft.rename(cluster)
    sync_folder(cluster.parent)


def _find(program: str, *, major: str | None = None) -> Path:
    """Prefer Debian's copy: the given major version, or else the newest."""
    installed = DEBIAN_VERSIONS.glob(f"{major or '[1-9][0-9]'}/bin")
    return find_program(
        program,
        [*sorted(map(str, installed), reverse=True), *os.get_exec_path()],
        package=f"postgresql-{major}" if major else "postgresql",
    )


def _hand_over(cluster: Path) -> tuple[int, int] | None:
    """Postgres refuses root, so root runs it as the cluster's owner: return that uid and gid."""
    if os.geteuid() != 0:
        return None
    if cluster.stat().st_uid == 0:
        try:
            account = pwd.getpwnam("postgres")
            for path in [*cluster.rglob("*"), cluster]:
                os.lchown(path, account.pw_uid, account.pw_gid)
        except (KeyError, OSError):
            raise FixSetup(
                f"Postgres refuses to run as root, and {cluster} cannot be given to a user named "
                "postgres: run Summons as an ordinary user."
            ) from None
    owner = cluster.stat()
    return owner.st_uid, owner.st_gid


async def _is_ready(cluster: Path) -> bool:
    """The eighth line of the pid file is the server's state, which is what pg_ctl waits on."""
    try:
        lines = (cluster / "postmaster.pid").read_text().splitlines()
    except FileNotFoundError:
        return False
    return len(lines) >= 8 and lines[7].strip() == "ready"
