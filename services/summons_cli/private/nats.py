"""A private nats-server: loopback only, with a password made at each start."""

import asyncio
import json
import os
import re
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path

from summons_cli.private.folder import write_private
from summons_cli.private.processes import Command, find_program, mark_of
from summons_cli.private.supervisor import Server

HOST = "127.0.0.1"
USER = "summons"


@asynccontextmanager
async def private_nats(data: Path) -> AsyncIterator[str]:
    """Yield the URL of a supervised server whose JetStream store is under `data`."""
    program = find_program("nats-server", [*os.get_exec_path(), "/usr/sbin"], package="nats-server")
    folder = data / "nats"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    jetstream = {"store_dir": "."}
    if await _version(program) >= (2, 10):
        jetstream["sync_interval"] = "always"
    password = secrets.token_hex(24)
    mark = mark_of(data)
    with _reserved_port() as port:
        config = {
            "listen": f"{HOST}:{port}",
            "authorization": {"user": USER, "password": password},
            "jetstream": jetstream,
        }
        write_private(folder / "nats.conf", json.dumps(config, indent=2), durable=False)
        server = Server(
            name="nats",
            data=data,
            mark=mark,
            url=f"nats://{USER}:{password}@{HOST}:{port}",
            command=Command(
                [program, "--config", "nats.conf", "--name", mark], data / "nats.log", cwd=folder
            ),
            is_ready=partial(_is_listening, port),
        )
        async with server.supervised():
            yield server.url


async def _version(program: Path) -> tuple[int, ...]:
    process = await asyncio.create_subprocess_exec(
        program, "--version", stdout=asyncio.subprocess.PIPE
    )
    output, _ = await process.communicate()
    return tuple(map(int, re.findall(rb"\d+", output)[:2]))


@contextmanager
def _reserved_port() -> Iterator[int]:
    """A port that the kernel hands to nobody else, even while the server is down.

    Linux lets the server bind it too, because both set SO_REUSEADDR and this one never listens.
    """
    with socket.socket() as placeholder:
        placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        placeholder.bind((HOST, 0))
        yield placeholder.getsockname()[1]


async def _is_listening(port: int) -> bool:
    """The server listens only after JetStream has recovered its streams."""
    try:
        _, writer = await asyncio.open_connection(HOST, port)
    except ConnectionError:
        return False
    writer.close()
    return True
