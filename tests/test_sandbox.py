import asyncio
import fcntl
import os
import sys
import tempfile
from asyncio.subprocess import PIPE
from pathlib import Path

import pytest

from summons_core import limits
from summons_core.errors import GiveUp
from summons_sandbox import Completed, Sandbox, why_unavailable

# Leaves a process behind that holds a lock on the file `held` for as long as it lives.
HOLD = "exec 9> held; flock 9; sleep 600 &"
REFUSING = ["/bin/sh", "-c", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"]


@pytest.fixture
def work(tmp_path):
    return tmp_path / "work"


@pytest.fixture
async def sandbox(work):
    sandbox = Sandbox(work)
    yield sandbox
    await sandbox.close()


async def output(sandbox, command):
    done = await sandbox.run(command, 60)
    assert done.exit_code == 0, done.output
    return done.output.strip()


def is_held(work):
    with (work / "held").open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


async def test_it_is_available_here_and_says_what_to_install_elsewhere(monkeypatch, tmp_path):
    assert await why_unavailable() is None
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "install the system's bubblewrap" in await why_unavailable()


async def test_a_refusing_bubblewrap_is_explained(monkeypatch):
    monkeypatch.setattr("summons_sandbox.profile.command_line", lambda *_: REFUSING)
    reason = await why_unavailable()
    assert "uid map" in reason and "user namespaces" in reason


async def test_a_command_has_merged_output_and_no_input(sandbox, work):
    assert not work.exists()
    done = await sandbox.run("pwd; cat; echo oops > /dev/stderr; echo é; exit 3", 60)
    assert done == Completed(3, "/work\noops\né\n", False)


async def test_ordinary_tools_work(sandbox):
    serve = "import socket as s; l = s.create_server(('localhost', 0)); "
    serve += "s.create_connection(l.getsockname()); print('connected')"
    assert await output(sandbox, f'python3 -c "{serve}"') == "connected"
    assert await output(sandbox, "whoami | awk '{print $1}'") == "agent"
    commit = "git init -q && git commit -q --allow-empty -m first && git log --format=%s"
    assert await output(sandbox, commit) == "first"


async def test_the_host_is_out_of_sight(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "canary")
    outside = tmp_path / "outside"
    outside.write_text("canary")
    assert "canary" not in await output(sandbox, "env; cat /proc/[0-9]*/environ; true")
    await output(sandbox, f"ln -s {outside} link; ! test -e {sys.prefix}/pyvenv.cfg")
    with pytest.raises(GiveUp, match="no such file"):
        await sandbox.read("link")
    await output(sandbox, "echo changed > link; ! touch /usr/new && ! touch /new")
    assert outside.read_text() == "canary"


async def test_the_hosts_loopback_is_out_of_reach(sandbox):
    async with await asyncio.start_server(lambda _, w: w.close(), "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        assert "refused" in (await sandbox.run(f"echo > /dev/tcp/127.0.0.1/{port}", 60)).output


async def test_the_agent_is_never_root(sandbox, work):
    await output(sandbox, "touch made; ! test -O /dev/null && ! test -O /usr")
    assert (work / "made").stat().st_uid != 0
    assert await output(sandbox, "ulimit -Hu") == str(limits.SANDBOX_PROCESSES)


@pytest.mark.skipif(not os.access("/usr/local/share", os.W_OK), reason="needs to write under /usr")
async def test_a_data_folder_under_usr_is_hidden():
    with tempfile.TemporaryDirectory(dir="/usr/local/share") as data:
        Path(data).chmod(0o755)
        Path(data, "key").write_text("canary")
        sandbox = Sandbox(Path(data, "runs", "work"))
        try:
            assert await output(sandbox, f"ls -A {data}") == ""
        finally:
            await sandbox.close()


async def test_long_output_keeps_its_head_and_tail(sandbox):
    text = await output(sandbox, "echo first; yes 😀 | head -n 3000000; echo last")
    assert len(text) <= limits.TOOL_OUTPUT_CHARACTERS and "\ufffd" not in text
    assert text.startswith("first") and text.endswith("last") and "left out" in text


async def test_a_command_out_of_time_is_killed_with_its_children(sandbox):
    done = await sandbox.run("exec 9> held; flock 9; timeout 600 sleep 600 & yes", 0.5)
    assert done.timed_out and done.output.startswith("y\n")
    await output(sandbox, "flock held true")


async def test_cancelling_kills_the_command(sandbox):
    await output(sandbox, "mkfifo started")
    task = asyncio.create_task(sandbox.run(f"{HOLD} echo > started; wait", 600))
    await output(sandbox, "cat started")
    task.cancel()
    await output(sandbox, "flock held true")


async def test_a_background_process_lives_and_prints_until_close(sandbox, work):
    await output(sandbox, f"{HOLD} mkfifo go done; (cat go; seq 500000 && echo > done) &")
    await output(sandbox, "echo > go; cat done")
    assert is_held(work)
    await sandbox.close()
    assert not is_held(work)


async def test_a_dead_sandbox_starts_again(sandbox):
    await sandbox.write("kept", b"yes")
    with pytest.raises(GiveUp, match="outcome is unknown"):
        await sandbox.run("kill -9 $PPID; sleep 600", 60)
    assert await sandbox.read("kept") == b"yes"


@pytest.mark.parametrize("user", {os.geteuid(), os.geteuid() or 65534})
async def test_its_processes_die_with_the_service(user):
    service = f"""
import asyncio, concurrent.futures.thread, os, pathlib, sys, uvloop
from summons_sandbox import Sandbox
if os.geteuid() != {user}:
    os.setgroups([]); os.setgid({user}); os.setuid({user})
async def main():
    sandbox = Sandbox(pathlib.Path(sys.argv[1]))
    print((await sandbox.run({HOLD!r} + " wc -c < /proc/1/environ", 60)).output, flush=True)
    await asyncio.Event().wait()
uvloop.run(main())
"""
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, user, -1)
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-c", service, folder, stdout=PIPE
        )
        try:
            assert int(await process.stdout.readline()) <= len("PWD=/\0")
            assert is_held(Path(folder))
        finally:
            process.kill()
            await process.wait()
        waiter = await asyncio.create_subprocess_exec("flock", "-w60", f"{folder}/held", "true")
        assert await waiter.wait() == 0


async def test_files_round_trip_and_keep_their_mode(sandbox):
    data = bytes(range(256)) * (limits.FILE_BYTES // 256)
    path = "-new folder/$(id) 'x'.bin"
    await sandbox.write(path, data)
    assert await sandbox.read(path) == data
    await output(sandbox, "touch tool; chmod 750 tool; ln -s tool link")
    await sandbox.write("link", b"echo hello")
    assert await output(sandbox, "stat -c %a tool; ./tool") == "750\nhello"


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        ("true", "no such file"),
        ("mkdir it", "not a regular file"),
        ("mkfifo it", "not a regular file"),
        ("ln -s /dev/zero it", "not a regular file"),
        ("touch it; chmod 0 it", "Permission denied"),
        (f"truncate -s {limits.FILE_BYTES + 1} it", "larger than"),
    ],
)
async def test_a_bad_read_says_why(sandbox, setup, reason):
    await output(sandbox, setup)
    with pytest.raises(GiveUp, match=f"Cannot read it: .*{reason}"):
        await sandbox.read("it")


async def test_bad_writes_and_commands_say_why(sandbox):
    await output(sandbox, "mkfifo pipe")
    for path, reason in {"pipe": "not a regular", "/usr/x": "Read-only", "a\0": "NUL"}.items():
        with pytest.raises(GiveUp, match=reason):
            await sandbox.write(path, b"data")
    with pytest.raises(GiveUp, match="write long text to a file"):
        await sandbox.run("#" * (limits.COMMAND_BYTES + 1), 60)
