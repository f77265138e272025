import itertools
import shutil

import pytest

from summons_core import limits
from summons_core.errors import GiveUp
from summons_core.resources import Repo
from summons_forge import Mirrors
from summons_run.workbench import Workbench
from tests.standins.forge import Upstream

LINES = "".join(f"{number}\n" for number in range(1, 21))
LIST_FILES = r"""
find . -name .git -prune -o ! -type d -printf '%p %y %m %l\n' | sort
find . -name .git -prune -o -type f -exec md5sum {} + | sort
"""


class Session:
    """Plays the run service: it stores the latest snapshot and hands it to each workbench."""

    def __init__(self, root, upstream):
        self.root, self.stored, self.opened = root, None, []
        self.repos, self.workspace, self.branch = (
            {"shop": Repo(url=str(upstream.path))},
            False,
            None,
        )
        self._names = itertools.count()

    def open(self, name=None):
        folder = self.root / "runs" / (name or str(next(self._names)))
        mirrors = Mirrors(self.root / "mirrors")
        options = {"workspace": self.workspace, "branch": self.branch, "saved": self._saved}
        self.opened.append(Workbench(folder, mirrors, self.repos, **options))
        return self.opened[-1]

    async def _saved(self):
        return self.stored

    async def step(self, bench, command):
        await shell(bench, command)
        snapshot = await bench.snapshot()
        self.stored = snapshot.data
        return snapshot.changed


async def shell(bench, command):
    done = await (await bench.sandbox()).run(f"set -e\n{command}", 60)
    assert done.exit_code == 0, done.output
    return done.output.rstrip()


@pytest.fixture
def upstream(tmp_path):
    upstream = Upstream(tmp_path / "shop", "trunk")
    upstream.commit({"lines": LINES, "old": "old", "src/app": "app", ".gitignore": "*.log\n"})
    return upstream


@pytest.fixture
async def session(tmp_path, upstream):
    session = Session(tmp_path, upstream)
    yield session
    for bench in session.opened:
        await bench.discard()


async def test_instructions_are_fresh_capped_and_need_no_checkout(session, upstream, tmp_path):
    bench = session.open()
    assert await bench.instructions() == ""
    (upstream.path / "AGENTS.md").symlink_to("rules")
    upstream.commit({"rules": "Use tabs."})
    assert await bench.instructions() == "Use tabs."
    session.workspace = True
    assert await session.open().instructions() == "# shop\n\nUse tabs."
    upstream.commit({"rules": "x" * 20 * limits.AGENTS_FILE_BYTES})
    assert await bench.instructions() == "x" * limits.AGENTS_FILE_BYTES
    assert await bench.snapshot() is None
    assert not (tmp_path / "runs").exists()


async def test_a_checkout_has_history_and_no_trace_of_the_host(session, upstream, tmp_path):
    upstream.git("branch", "first")
    upstream.commit({"new": ""})
    bench = session.open()
    assert await shell(bench, "git branch --show-current; git rev-list --count HEAD") == "trunk\n2"
    assert await shell(bench, f"! grep -r {tmp_path} .git; find . -type f -links +1") == ""
    session.branch = "first"
    assert await shell(session.open(), "git rev-list --count HEAD") == "1"


async def test_only_a_change_makes_a_snapshot(session):
    bench = session.open()
    await shell(bench, "git status; touch lines; echo noise > build.log")
    assert await bench.snapshot() is None
    assert await session.step(bench, "printf one > old") == ("old",)
    assert await bench.snapshot() is None
    assert await session.step(bench, "printf two > old") == ("old",)
    assert await session.step(bench, "git checkout old") == ()


async def test_a_snapshot_leaves_the_agents_git_alone(session):
    bench = session.open()
    await shell(bench, "echo a > staged; git add staged; echo b > old; touch .git/index.lock")
    look = "md5sum .git/index .git/HEAD; git for-each-ref; git count-objects"
    before = await shell(bench, look)
    assert (await bench.snapshot()).changed == ("old", "staged")
    assert await shell(bench, look) == before


@pytest.mark.parametrize(
    "work",
    [
        "echo more >> lines; rm old; head -c 9999 /dev/urandom > blob; chmod +x src/app",
        r"ln -s /nowhere link; touch -- -dash 'a b' $'line\nbreak' $'\xff' 'back\nslash' ':(x)'",
        "rm -r src old; echo file > src; mkdir old; echo inner > old/file",
        "mv src lib; ln -s lib src",
        "git switch -c fix; echo a > new; git add .; git commit -m Fix; echo b >> new",
        "git switch -c fix; echo a > new; git add .; git commit -m Fix; git switch trunk",
        "echo a > old; git commit -am Change; git checkout HEAD~ old",
        "echo a > kept.log; git add -f kept.log; git commit -m Log; git switch --detach",
        "echo a > old; git stash; echo b > old; git stash",
        "git commit --amend -m Rewritten",
        "git init inner; echo a > inner/file",
        "rm -rf .git old; git init; git add .; git commit -m Anew",
    ],
)
async def test_work_comes_back_in_a_new_folder(session, work):
    first = session.open()
    await session.step(first, work)
    look = f"{LIST_FILES} git log --branches HEAD --format='%H %s'; git stash list; "
    look += "git show-ref --heads; git branch --show-current"
    second = session.open()
    assert await shell(second, look) == await shell(first, look)
    assert await second.snapshot() is None


async def test_a_scratch_folder_comes_back(session):
    session.repos = {}
    bench = session.open()
    assert await bench.instructions() == await shell(bench, "ls -A") == ""
    work = "mkdir empty; echo a > note; git init; git add .; git commit -m Note"
    assert await session.step(bench, work) == ("note",)
    assert await shell(session.open(), "ls; git log --format=%s") == "empty\nnote\nNote"


async def test_a_workspace_comes_back(session, tmp_path):
    session.repos["blank"] = Repo(url=str(Upstream(tmp_path / "blank").path))
    session.workspace = True
    work = "echo a > note; rm shop/old; cd blank; echo b > first; git add .; git commit -m First"
    assert await session.step(session.open(), work) == ("blank/first", "note", "shop/old")
    look = "cat note; git -C shop status -s; git -C blank log --format=%s"
    assert await shell(session.open(), look) == "a\n D old\nFirst"


async def test_a_folder_that_survived_a_crash_is_kept(session):
    bench = session.open("run")
    await session.step(bench, "echo saved > old; echo cache > build.log")
    await bench.close()
    bench = session.open("run")
    assert await shell(bench, "cat build.log") == "cache"
    assert await bench.snapshot() is None
    await shell(bench, "echo interrupted > new")
    assert await bench.snapshot()  # The crash comes before this one is stored.
    await bench.close()
    bench = session.open("run")
    assert await session.step(bench, "test -e build.log") == ("new", "old")


async def test_a_folder_that_another_replica_overtook_is_rebuilt(session):
    bench = session.open("here")
    await session.step(bench, "echo first > old; touch stale.log")
    await bench.close()
    await session.step(session.open("there"), "echo second >> old")
    assert await shell(session.open("here"), "cat old; test ! -e stale.log") == "first\nsecond"


async def test_a_later_run_carries_the_work_to_the_newest_commit(session, upstream):
    work = "git switch -c fix; git rm old; git commit -m Drop; sed -i 1s/1/one/ lines; touch new"
    await session.step(session.open(), work)
    tip = upstream.commit({"lines": LINES + "end\n", "theirs": ""})
    bench = session.open()
    look = "git rev-parse HEAD~ trunk; git log -1 --format=%s; git status -s; sed -n '1p;$p' lines"
    assert await shell(bench, look) == f"{tip}\n{tip}\nDrop\n M lines\n?? new\none\nend"
    assert await session.step(bench, "rm new") == ("lines", "old")


async def test_work_that_was_merged_is_no_longer_a_change(session, upstream):
    work = "echo a > old; git commit -am First; echo b > old; git commit -am Second"
    await session.step(session.open(), work)
    tip = upstream.commit({"old": "b\n"})
    assert await shell(session.open(), "git rev-parse HEAD; git status -s") == tip


async def test_work_that_conflicts_stays_on_its_base(session, upstream):
    base = upstream.git("rev-parse", "HEAD")
    await session.step(session.open(), "echo ours > old")
    upstream.commit({"old": "theirs", "theirs": ""})
    look = "git rev-parse HEAD; git status -s; cat old"
    assert await shell(session.open(), look) == f"{base}\n M old\nours"


async def test_work_outlives_its_base_commit(session, upstream, tmp_path):
    await session.step(session.open(), "echo ours > old; git commit -am Ours; rm lines")
    upstream.git("commit", "--amend", "--message", "Rewritten")
    shutil.rmtree(tmp_path / "mirrors")
    assert await shell(session.open(), "git status -s; cat old") == " D lines\n M old\nours"


async def test_work_on_an_empty_repository_joins_its_first_commit(session, tmp_path):
    blank = Upstream(tmp_path / "blank")
    session.repos = {"blank": Repo(url=str(blank.path))}
    await session.step(session.open(), "touch ours")
    blank.commit({"theirs": ""})
    assert await shell(session.open(), "ls; git status -s") == "ours\ntheirs\n?? ours"


async def test_what_cannot_be_saved_is_said_and_can_be_put_right(session, monkeypatch):
    monkeypatch.setattr(limits, "SNAPSHOT_BYTES", 100_000)
    bench = session.open()
    with pytest.raises(GiveUp, match="too large; delete"):
        await session.step(bench, "head -c 900000 /dev/urandom > big; touch small")
    with pytest.raises(GiveUp, match="small is not readable"):
        await session.step(bench, "rm big; chmod 0 small")
    assert await session.step(bench, "chmod 644 small") == ("small",)


async def test_a_snapshot_that_cannot_be_read_is_refused(session):
    await session.step(session.open(), "touch new")
    good = session.stored
    for session.stored in (b"junk", good[:-20], good.replace(b'"version": 1', b'"version": 2')):
        with pytest.raises(GiveUp, match="Cannot restore"):
            await session.open().sandbox()


async def test_discard_removes_whatever_the_agent_left(session, tmp_path):
    bench = session.open("run")
    await shell(bench, "mkdir -p a/b; touch a/b/c; chmod 0 a/b; chmod 500 a .; sleep 600 &")
    await bench.discard()
    assert not (tmp_path / "runs" / "run").exists()
