"""The private Postgres and NATS: real servers, real kills."""

import asyncio
import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg
import nats
import pytest

from summons_cli.private import (
    claim,
    instance_key,
    private_nats,
    private_postgres,
    running_instance,
    server_pid,
)
from summons_core.errors import FixSetup

SERVERS = ("postgres", "nats")

# Privileges are dropped after the imports, as the interpreter may be where only root can read.
INSTANCE = """
import asyncio, ctypes, encodings.idna, os, sys
from pathlib import Path
from summons_cli.private import claim, private_nats, private_postgres

async def main(data):
    with claim(data):
        async with private_postgres(data), private_nats(data):
            print("ready", flush=True)
            await asyncio.sleep(600)

if uid := int(sys.argv[2]):
    os.setgroups([]); os.setgid(uid); os.setuid(uid)
    ctypes.CDLL(None).prctl(4, 1)  # PR_SET_DUMPABLE, as after an exec
asyncio.run(main(Path(sys.argv[1])))
"""


@pytest.fixture(scope="module")
async def seed(tmp_path_factory):
    data = tmp_path_factory.mktemp("seed")
    async with both(data) as urls:
        await write_notes(*urls)
    return data


@pytest.fixture
def data(seed, tmp_path):
    """A copy of a stopped instance, which holds one note in each server."""
    return shutil.copytree(seed, tmp_path / "data")


@asynccontextmanager
async def both(data):
    async with private_postgres(data) as database_url, private_nats(data) as nats_url:
        yield database_url, nats_url


@asynccontextmanager
async def instance(data, *, uid=0, wait=True):
    """Both servers under a supervisor in another process."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", INSTANCE, data, str(uid)),
        stdout=subprocess.PIPE,
        env={"PATH": "/usr/bin:/bin:" + os.environ["PATH"]},
        start_new_session=True,
    )
    try:
        if wait:
            assert await process.stdout.readline() == b"ready\n"
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.send_signal(signal.SIGINT)
        await process.wait()


async def query(database_url, sql):
    connection = await asyncpg.connect(database_url)
    try:
        return await connection.fetchval(sql)
    finally:
        await connection.close()


async def write_notes(database_url, nats_url):
    await query(database_url, "CREATE TABLE IF NOT EXISTS notes (body text)")
    await query(database_url, "INSERT INTO notes VALUES ('żółw')")
    async with await nats.connect(nats_url) as bus:
        await bus.jetstream().add_stream(name="notes", subjects=["notes"])
        await bus.jetstream().publish("notes", b"note")


async def count_notes(database_url, nats_url):
    async with await nats.connect(nats_url, reconnect_time_wait=0.02) as bus:
        stream = await bus.jetstream().stream_info("notes")
    return await query(database_url, "SELECT count(*) FROM notes"), stream.state.messages


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


async def count_notes_once_back(urls):
    async with asyncio.timeout(60):
        while True:
            with suppress(OSError, asyncpg.PostgresError):
                return await count_notes(*urls)
            await asyncio.sleep(0.02)


def is_running(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def server_processes(data):
    postgres = server_pid(data, "postgres")
    children = Path(f"/proc/{postgres}/task/{postgres}/children").read_text().split()
    return [server_pid(data, "nats"), postgres, *map(int, children)]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_folder_has_one_holder_and_children_do_not_keep_it(tmp_path):
    data = tmp_path / "new" / "data"
    with claim(data):
        assert mode(data) == 0o700
        with pytest.raises(FixSetup, match="already running"), claim(data):
            pass
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, close_fds=False)
    with child, claim(data):
        assert child.poll() is None


def test_a_file_is_refused_as_the_data_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(FixSetup, match="Cannot use"), claim(tmp_path / "file"):
        pass


def test_the_key_is_made_once_and_kept_private(tmp_path, tmp_path_factory):
    key = instance_key(tmp_path)
    assert len(key) >= 43
    assert instance_key(tmp_path) == key
    assert instance_key(tmp_path_factory.mktemp("other")) != key
    assert [mode(path) for path in tmp_path.iterdir()] == [0o600]


async def test_a_long_relative_path_with_spaces_below_a_private_parent(tmp_path, monkeypatch):
    tmp_path.chmod(0o700)
    monkeypatch.chdir(tmp_path)
    data = Path("it's a folder, with spaces") / ("long" * 40)
    with claim(data):
        async with both(data) as urls:
            await write_notes(*urls)
            assert await count_notes(*running_instance(data)) == (1, 1)
            processes = server_processes(data)
    assert not any(map(is_running, processes))
    with pytest.raises(FixSetup, match="not running"):
        running_instance(data)


async def test_postgres_is_durable_and_off_the_network(data):
    expected = {
        "listen_addresses": "",
        "fsync": "on",
        "synchronous_commit": "on",
        "server_encoding": "UTF8",
        "jit": "off",
    }
    async with private_postgres(data) as url:
        assert {name: await query(url, f"SHOW {name}") for name in expected} == expected
        await query(url, "CREATE DATABASE other")
        other = urlsplit(url)._replace(path="/other").geturl()
        assert await query(other, "SELECT current_database()") == "other"


async def test_nats_needs_a_password_that_other_users_cannot_see(tmp_path):
    async with private_nats(tmp_path) as url:
        address = urlsplit(url)
        assert address.hostname == "127.0.0.1"
        command_line = Path(f"/proc/{server_pid(tmp_path, 'nats')}/cmdline").read_text()
        assert address.password not in command_line
        with pytest.raises(nats.errors.Error, match="Authorization Violation"):
            await nats.connect(f"nats://127.0.0.1:{address.port}", allow_reconnect=False)


@pytest.mark.parametrize("name", SERVERS)
async def test_a_killed_server_returns_at_its_address_with_its_data(data, name):
    async with both(data) as urls:
        for notes in (2, 3):
            await write_notes(*urls)
            killed = server_pid(data, name)
            os.kill(killed, signal.SIGKILL)
            await until(lambda killed=killed: server_pid(data, name) != killed)
            assert await count_notes_once_back(urls) == (notes, notes)


@pytest.mark.parametrize("killed", [[], ["postgres"], SERVERS])
async def test_orphans_are_ended_before_the_next_start(data, killed):
    async with instance(data) as supervisor:
        await write_notes(*running_instance(data))
        orphans = server_processes(data)
        # Frozen, they cannot notice their parent's death and leave by themselves.
        for pid in orphans:
            os.kill(pid, signal.SIGSTOP)
        supervisor.kill()
        for name in killed:
            os.kill(server_pid(data, name), signal.SIGKILL)
        await supervisor.wait()
    assert any(map(is_running, orphans))
    with pytest.raises(FixSetup, match="not running"):
        running_instance(data)
    with claim(data):
        async with both(data) as urls:
            assert not any(map(is_running, orphans))
            assert await count_notes(*urls) == (2, 2)


async def test_servers_stop_when_their_supervisor_is_killed(data):
    async with instance(data) as supervisor:
        processes = server_processes(data)
        supervisor.kill()
        await until(lambda: not any(map(is_running, processes)))


@pytest.mark.parametrize("zombie", [False, True])
async def test_a_stale_pid_that_now_belongs_to_a_stranger(data, zombie):
    async with private_postgres(data):
        stale = {
            path: path.read_text().partition("\n")[2]
            for path in [*data.glob("*.pid"), *data.glob("postgres/*.pid"), *data.rglob(".*.lock")]
        }
    # Postgres minds a live pid only when it belongs to its own user.
    owner = (data / "postgres").stat().st_uid
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=data, user=owner) as stranger:
        if zombie:
            stranger.kill()
            await until(lambda: not is_running(stranger.pid))
        for path, rest in stale.items():
            path.write_text(f"{stranger.pid}\n{rest}")
        async with both(data) as urls:
            assert await count_notes(*urls) == (1, 1)
        assert is_running(stranger.pid) != zombie


async def test_an_interrupted_first_start_leaves_no_half_made_cluster(tmp_path):
    async with instance(tmp_path, wait=False) as supervisor:
        await until(lambda: any(tmp_path.glob("*/PG_VERSION")))
        supervisor.kill()
    assert not (tmp_path / "postgres").exists()
    async with private_postgres(tmp_path) as url:
        assert await query(url, "SELECT 1") == 1


async def test_servers_are_out_of_reach_of_the_terminals_ctrl_c(data):
    async with both(data):
        assert os.getsid(0) not in [os.getsid(server_pid(data, name)) for name in SERVERS]


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test already runs as an ordinary user")
async def test_an_ordinary_user_can_run_both():
    uid = pwd.getpwnam("nobody").pw_uid
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, uid, uid)
        data = Path(home) / "data"
        async with instance(data, uid=uid):
            await write_notes(*running_instance(data))
            assert await count_notes(*running_instance(data)) == (1, 1)
            assert {Path(f"/proc/{pid}").stat().st_uid for pid in server_processes(data)} == {uid}


async def test_a_missing_major_version_names_its_package(data, monkeypatch):
    monkeypatch.setenv("PATH", str(data))
    (data / "postgres" / "PG_VERSION").write_text("99\n")
    with pytest.raises(FixSetup, match="apt-get install postgresql-99"):
        async with private_postgres(data):
            pass


async def test_a_server_that_cannot_start_says_why_in_one_line(data):
    (data / "postgres" / "postgresql.conf").write_text("no_such_setting = 1\n")
    with pytest.raises(FixSetup, match="no_such_setting") as refusal:
        async with private_postgres(data):
            pass
    assert "\n" not in str(refusal.value)
