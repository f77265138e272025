"""Runs inside the sandbox, on the system's Python (3.10 or later), and starts its commands.

Standard input is a socket on which each call arrives as a socket of its own. A call is a line of
JSON and the command's input; its reply is a line of JSON and the command's two outputs. Hanging
up kills the command. Output is drained here, so that a noisy command costs the service nothing.
"""

import contextlib
import fcntl
import json
import os
import resource
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path


class Output:
    """A pipe of which only the first and last `keep` bytes are remembered."""

    def __init__(self, keep: int) -> None:
        self.source, self.sink = os.pipe()
        os.set_blocking(self.source, False)
        self.keep = keep
        self.head, self.tail = bytearray(), bytearray()

    def fileno(self) -> int:
        return self.source

    def collect(self) -> bool:
        """Takes all that is in the pipe now. False once every writer has gone."""
        try:
            chunk = os.read(self.source, fcntl.fcntl(self.source, fcntl.F_GETPIPE_SZ))
        except BlockingIOError:
            return True
        room = self.keep - len(self.head)
        self.head += chunk[:room]
        self.tail += chunk[room:]
        del self.tail[: max(0, len(self.tail) - self.keep)]
        return bool(chunk)

    def take(self) -> bytearray:
        self.collect()
        kept = self.head + self.tail
        self.keep, self.head, self.tail = 0, bytearray(), bytearray()
        return kept


def serve(call: socket.socket) -> None:
    outputs: list[Output] = []
    with contextlib.suppress(ConnectionError), call:
        answer(call, outputs)
    # A background process would block on a full pipe, or die on a closed one.
    while outputs:
        for output in select.select(outputs, [], [])[0]:
            if not output.collect():
                outputs.remove(output)
                os.close(output.source)


def answer(call: socket.socket, outputs: list[Output]) -> None:
    with call.makefile("rb") as incoming, os.fdopen(os.memfd_create("input"), "w+b") as stdin:
        line = incoming.readline()
        if not line.endswith(b"\n"):
            return
        request = json.loads(line)
        if stdin.write(incoming.read(request["input"])) < request["input"]:
            return
        stdin.seek(0)
        out, err = Output(request["keep"]), Output(request["keep"])
        outputs += [out, err]
        try:
            process = subprocess.Popen(
                request["argv"],
                stdin=stdin if request["input"] else subprocess.DEVNULL,
                stdout=out.sink,
                stderr=out.sink if request["merge"] else err.sink,
                start_new_session=True,
            )
        finally:
            os.close(out.sink)
            os.close(err.sink)
    finished = watch(process.pid, call, [out, err], request["seconds"])
    if not finished:
        kill_session(process.pid)
    code = process.wait()
    stdout, stderr = out.take(), err.take()
    reply = [code if code >= 0 else 128 - code, not finished, len(stdout), len(stderr)]
    call.sendall(json.dumps(reply).encode() + b"\n" + stdout + stderr)


def watch(pid: int, call: socket.socket, outputs: list[Output], seconds: float) -> bool:
    """Collects output until the process ends. False if the time or the caller goes first."""
    deadline = time.monotonic() + seconds
    ended = os.pidfd_open(pid)
    try:
        while (left := deadline - time.monotonic()) > 0:
            watched = [ended, call.fileno(), *(each.source for each in outputs)]
            ready = select.select(watched, [], [], left)[0]
            if ended in ready or call.fileno() in ready:
                return ended in ready
            outputs = [each for each in outputs if each.source not in ready or each.collect()]
        return False
    finally:
        os.close(ended)


def kill_session(leader: int) -> None:
    # The process group is not enough: `timeout` and job control start groups of their own.
    os.killpg(leader, signal.SIGKILL)
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(int(entry.name)) == leader:
                os.killpg(os.getpgid(int(entry.name)), signal.SIGKILL)


def restrict(resource_limits: dict[str, int]) -> None:
    for name, wanted in resource_limits.items():
        kind = getattr(resource, name)
        ceiling = resource.getrlimit(kind)[1]
        value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(kind, (value, value))
    # When the machine runs short, the sandbox gives way before the service does.
    os.nice(5)
    Path("/proc/self/oom_score_adj").write_text("1000")


def main() -> None:
    restrict(json.loads(sys.argv[1]))
    control = socket.socket(fileno=0)
    control.send(b"ready")
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        call = socket.socket(fileno=descriptors[0])
        threading.Thread(target=serve, args=[call], daemon=True).start()


if __name__ == "__main__":
    main()
