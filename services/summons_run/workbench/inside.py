"""Saves and restores the work folder. Runs inside the sandbox, on the system's Python.

A snapshot is a line of JSON for the service, a line of JSON that describes each checkout, a git
pack of each checkout's own commits, and a gzipped tar of the files that differ from the base
commits. Files travel whole, so that they come back even if their base commit has gone.
"""

import contextlib
import hashlib
import json
import os
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

Bases = dict[str, str | None]  # By a checkout's path; None for a repository with no commit.
State = dict[str, Any]

GIT = ["git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]
GIT += ["-c", "core.fileMode=true", "-c", "core.sparseCheckout=false"]
SAVED_REFS = ("refs/heads", "refs/stash")
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class Failed(Exception):
    pass


def run(argv: list[str], data: bytes = b"", **environment: str) -> bytes:
    done = subprocess.run(argv, input=data, capture_output=True, env=os.environ | environment)
    if done.returncode:
        raise Failed(os.fsdecode(done.stderr).strip().partition("\n")[0])
    return done.stdout


def joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


class Checkout:
    def __init__(self, place: str, base: str | None) -> None:
        self.place, self.base = place, base
        self.command = [*GIT, "-C", place, "--git-dir=.git", "--work-tree=."]

    def git(self, *arguments: str, data: bytes = b"", **environment: str) -> str:
        return os.fsdecode(run([*self.command, *arguments], data, **environment)).rstrip("\n")

    def attempt(self, *arguments: str) -> str | None:
        with contextlib.suppress(Failed):
            return self.git(*arguments)
        return None

    def has_base(self) -> bool:
        return self.attempt("cat-file", "-e", self.base or EMPTY_TREE) is not None

    def base_index(self) -> Path:
        """An index of our own that stays at the base, and remembers which files match it."""
        return Path(self.place, ".git", f"snapshot-{self.base}.index").absolute()

    def survey(self) -> State:
        index, tree = self.base_index(), self.base or EMPTY_TREE
        Path(f"{index}.lock").unlink(missing_ok=True)
        if not index.exists():
            self.git("read-tree", tree, GIT_INDEX_FILE=str(index))
        status = ("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules")
        rows = self.git(*status, GIT_INDEX_FILE=str(index)).split("\0")[:-1]
        # Ignored files count once the agent has added them.
        added = self.git("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", tree)
        files = {row[3:] for row in rows if row[1] not in " D"}
        files |= {path for path in added.split("\0")[:-1] if is_file(Path(self.place, path))}
        refs = self.git("for-each-ref", "--format=%(refname) %(objectname)", *SAVED_REFS)
        stashes = self.git("stash", "list", "--format=%H %gs") if "refs/stash " in refs else ""
        return {
            "base": self.base,
            "branch": self.attempt("symbolic-ref", "--quiet", "HEAD"),
            "commit": self.attempt("rev-parse", "--quiet", "--verify", "HEAD"),
            "branches": dict(row.split(" ") for row in refs.splitlines() if "refs/heads/" in row),
            "stashes": [row.split(" ", 1) for row in stashes.splitlines()],
            "files": sorted(files),  # A repository within the checkout is one entry, ending in /.
            "deleted": [row[3:] for row in rows if row[1] == "D"],
        }

    def pack(self, state: State, most_bytes: int) -> bytes:
        stashes = (commit for commit, _ in state["stashes"])
        own = {state["commit"], *state["branches"].values(), *stashes} - {None, self.base}
        if not own:
            return b""
        revisions = "".join(f"{each}\n" for each in own) + (f"^{self.base}\n" if self.base else "")
        argv = [*self.command, "pack-objects", "--quiet", "--revs", "--stdout"]
        return at_most(most_bytes, argv, revisions.encode())

    def restore_history(self, state: State, tip: str | None) -> None:
        """Given the saved files on their base: brings back the commits, on `tip` if they fit."""
        merged = self.merged_onto(tip, state) if tip and tip != self.base else None
        for branch, commit in state["branches"].items():
            self.git("update-ref", branch, commit)
        for commit, message in reversed(state["stashes"]):
            self.git("stash", "store", "--message", message, commit)
        if state["branch"]:
            self.git("symbolic-ref", "HEAD", state["branch"])
            if not state["commit"]:
                self.git("update-ref", "-d", state["branch"])
        else:
            self.git("update-ref", "--no-deref", "HEAD", state["commit"])
        if tip and merged:
            self.git("reset", "--quiet", "--hard")
            if not self.base or self.attempt("rebase", "--onto", tip, self.base) is None:
                # The work fits only as a whole, as after a squash merge: it stays uncommitted.
                self.attempt("rebase", "--abort")
                self.git("reset", "--quiet", "--hard", tip)
            for branch, commit in state["branches"].items():
                if commit == self.base:
                    self.git("update-ref", branch, tip)
            self.git("read-tree", "--reset", "-u", merged)
            self.base = tip
        self.git("reset", "--quiet")

    def merged_onto(self, tip: str, state: State) -> str | None:
        """The tree of `tip` with the work applied, or None if that takes a judgement."""
        descends = ("merge-base", "--is-ancestor", str(self.base), str(state["commit"]))
        if state["commit"] != self.base and self.attempt(*descends) is None:
            return None
        files = (path for path in state["files"] if not path.endswith("/"))
        self.git("update-index", "--force-remove", "-z", "--stdin", data=joined(state["deleted"]))
        self.git("update-index", "--add", "--replace", "-z", "--stdin", data=joined(files))
        # Both sides get the base as their only parent, in case the branch was rewritten.
        root = self.git("commit-tree", "-m", "base", f"{self.base or EMPTY_TREE}^{{tree}}")
        trees = (self.git("write-tree"), f"{tip}^{{tree}}")
        sides = [self.git("commit-tree", "-m", "side", "-p", root, tree) for tree in trees]
        return self.attempt("merge-tree", "--write-tree", *sides)


def is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def walk(path: str, skip: Iterable[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    pending = [os.path.normpath(path)]
    while pending:
        path = pending.pop()
        # A background process may remove a file at any moment.
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            if path not in skip:
                yield path, (status := os.lstat(path))
                if stat.S_ISDIR(status.st_mode):
                    pending += map(str, Path(path).iterdir())


def survey(bases: Bases) -> tuple[dict[str, State | None], dict[str, os.stat_result], str]:
    """Each checkout's state, the files to save, and a fingerprint that changes when they do."""
    states: dict[str, State | None] = {}
    files: dict[str, os.stat_result] = {}
    for place, base in bases.items():
        checkout = Checkout(place, base)
        # A checkout that has lost its history is saved like any other folder.
        state = states[place] = checkout.survey() if checkout.has_base() else None
        for path in state["files"] if state else ():
            files.update(walk(f"{place}/{path}"))
    files.update(walk(".", skip=[place for place, state in states.items() if state]))
    files.pop(".", None)
    marks = [
        (path, s.st_mode, stat.S_ISDIR(s.st_mode) or (s.st_ino, s.st_size, s.st_ctime_ns))
        for path, s in sorted(files.items())
    ]
    return states, files, hashlib.sha256(json.dumps([states, marks]).encode()).hexdigest()


def at_most(most_bytes: int, argv: list[str], data: bytes) -> bytes:
    """A program's output, given up on as soon as it is too long."""
    with os.fdopen(os.memfd_create("input"), "w+b") as stdin:
        stdin.write(data)
        stdin.seek(0)
        with subprocess.Popen(argv, stdin=stdin, stdout=subprocess.PIPE) as process:
            assert process.stdout
            output: bytes = process.stdout.read(max(most_bytes, 0) + 1)
    if len(output) > most_bytes:
        raise Failed("the changes are too large; delete big files, or move them to /tmp")
    if process.returncode not in (0, 1):  # Tar's 1 is a file that changed while it was read.
        raise Failed(f"{argv[0]} failed")
    return output


def save(request: State) -> bytes:
    states, files, fingerprint = survey(request["bases"])
    if fingerprint == request["unless"]:
        return b""
    changed = {path for path, status in files.items() if not stat.S_ISDIR(status.st_mode)}
    for path, status in files.items():
        if stat.S_ISREG(status.st_mode) and not status.st_mode & stat.S_IRUSR:
            raise PermissionError(None, None, path)
    room, parts = request["most_bytes"], []
    for place, state in states.items():
        if state:
            parts.append(Checkout(place, state["base"]).pack(state, room))
            state["pack_bytes"] = len(parts[-1])
            room -= len(parts[-1])
            changed.update(os.path.normpath(f"{place}/{path}") for path in state["deleted"])
    tar = ["tar", "--create", "--sparse", "--ignore-failed-read", "--use-compress-program=gzip -1"]
    parts.append(
        at_most(room, [*tar, "--no-recursion", "--null", "-T", "-"], joined(sorted(files)))
    )
    shown = sorted(
        os.fsencode(path).decode(errors="replace") for path in changed if "/.git/" not in f"/{path}"
    )
    header = request["header"] | {"fingerprint": fingerprint, "changed": shown}
    return b"".join([f"{json.dumps(header)}\n{json.dumps(states)}\n".encode(), *parts])


def restore(tips: Bases, snapshot: BinaryIO) -> bytes:
    """Applies a snapshot, which may be empty, to fresh checkouts of `tips`."""
    for place, tip in tips.items():
        if tip:
            shutil.copy2(Path(place, ".git/index"), Checkout(place, tip).base_index())
    bases = tips | (apply(tips, snapshot) if snapshot.readline() else {})
    return json.dumps({"bases": bases, "fingerprint": survey(bases)[2]}).encode()


def apply(tips: Bases, snapshot: BinaryIO) -> Bases:
    rewound = []
    for place, state in json.loads(snapshot.readline()).items():
        pack = snapshot.read(state["pack_bytes"]) if state else b""
        if place not in tips:
            continue
        if state is None:
            run(["find", f"./{place}", "-mindepth", "1", "-delete"])
            continue
        checkout = Checkout(place, state["base"])
        if checkout.has_base():
            checkout.git("read-tree", "--reset", "-u", checkout.base or EMPTY_TREE)
            if pack:
                checkout.git("index-pack", "--stdin", data=pack)
            rewound.append((checkout, state))
        for path in state["deleted"]:
            with contextlib.suppress(OSError):
                Path(place, path).unlink()
                os.removedirs(Path(place, path).parent)
    run(["tar", "--extract", "--gzip", "--preserve-permissions"], snapshot.read())
    for checkout, state in rewound:
        checkout.restore_history(state, tips[checkout.place])
    return {checkout.place: checkout.base for checkout, _ in rewound}


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    try:
        saving = request["action"] == "save"
        output = save(request) if saving else restore(request["bases"], sys.stdin.buffer)
    except PermissionError as error:
        sys.exit(f"{error.filename} is not readable; change its mode")
    except Failed as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(output)


if __name__ == "__main__":
    main()
