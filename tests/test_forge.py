import asyncio
import contextlib
import os
import random
import sys
from pathlib import Path

import pytest

from summons_core import limits
from summons_core.errors import FixSetup, TryAgain
from summons_core.resources import Repo
from summons_core.secret import Secret
from summons_forge import Mirrors, is_public
from summons_forge.forges import FORGES
from summons_forge.remote import Remote
from tests.standins.forge import Forge, Upstream

TOKEN = "token-of-the-stand-in"
API = {
    "github": ("acme/shop.git", "/api/v3/repos/acme/shop"),
    "gitlab": ("acme/web/shop", "/api/v4/projects/acme%2Fweb%2Fshop"),
    "gitea": ("git/acme/shop/", "/git/api/v1/repos/acme/shop"),
}


@pytest.fixture
async def forge(tmp_path):
    async with Forge(tmp_path, TOKEN) as forge:
        yield forge


@pytest.fixture
def upstream(tmp_path):
    upstream = Upstream(tmp_path / "shop", "trunk")
    upstream.commit({"price": "1"})
    return upstream


@pytest.fixture
def mirrors(tmp_path):
    return Mirrors(tmp_path / "mirrors")


@pytest.fixture
def hosted(forge, upstream):
    return Repo(url=f"{forge.url}/shop", token=Secret(TOKEN))


async def price(mirrors, repo):
    return await (await mirrors.fetch(repo)).read(None, "price", 100)


async def ask(forge, kind, status, body, headers=None):
    path, api = API[kind]
    forge.replies[api] = (status, body, headers)
    return await is_public(Repo(url=f"{forge.url}/{path}", forge=kind, token=Secret(TOKEN)))


async def test_plain_git_is_public_only_when_it_says_so():
    assert await is_public(Repo(url="/srv/shop", public=True))
    assert not await is_public(Repo(url="/srv/shop"))


@pytest.mark.parametrize(
    ("kind", "body", "public"),
    [
        ("github", {"private": False, "visibility": "public"}, True),
        ("github", {"private": False, "visibility": "internal"}, False),
        ("github", {"private": True, "visibility": "private"}, False),
        ("gitlab", {"visibility": "public", "repository_access_level": "enabled"}, True),
        ("gitlab", {"visibility": "public", "repository_access_level": "private"}, False),
        ("gitlab", {"visibility": "internal"}, False),
        ("gitea", {"private": False, "internal": False, "owner": {"visibility": "public"}}, True),
        ("gitea", {"private": False, "internal": False, "owner": {"visibility": "limited"}}, False),
        ("gitea", {"private": True, "internal": False, "owner": {"visibility": "public"}}, False),
        *((kind, {}, False) for kind in API),
    ],
)
async def test_a_forge_is_asked(forge, kind, body, public):
    assert await ask(forge, kind, 200, body) is public
    assert forge.requests[0].headers["Authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize(
    ("status", "body", "headers", "error"),
    [
        (401, {}, {}, FixSetup),
        (403, {}, {}, FixSetup),
        (403, {}, {"x-ratelimit-remaining": "0"}, TryAgain),
        (403, {"message": "You have exceeded a secondary rate limit."}, {}, TryAgain),
        (429, {}, {"Retry-After": "7"}, TryAgain),
        (502, {}, {}, TryAgain),
        (200, "a sign-in page", {}, TryAgain),
        (200, {"private": False, "padding": "x" * limits.FORGE_REPLY_BYTES}, {}, TryAgain),
    ],
)
async def test_a_failed_look_up_is_never_a_yes(forge, status, body, headers, error):
    with pytest.raises(error) as raised:
        await ask(forge, "github", status, body, headers)
    assert "shop" not in str(raised.value)


async def test_a_repository_that_we_cannot_see_is_not_public(forge):
    assert not await ask(forge, "github", 404, {})


@pytest.mark.parametrize(
    "url", ["https://github.com/a/b", "git@github.com:a/b.git", "ssh://git@ssh.github.com:443/a/b"]
)
def test_hosted_github_has_its_api_on_another_host(url):
    remote = Remote.of(Repo(url=url))
    assert FORGES["github"].project_url(remote.site, remote.path) == (
        "https://api.github.com/repos/a/b"
    )


def test_any_url_is_refused_or_safe_to_hand_to_git():
    chance = random.Random(1)
    pieces = ["https://", "ssh://", "ext::", "-", "~", "host", ":", "/", "@", "[", "\n", " ", "%"]
    for _ in range(5000):
        try:
            remote = Remote.of(Repo(url="".join(chance.choices(pieces, k=chance.randrange(6)))))
        except FixSetup:
            continue
        assert not remote.url.startswith(("-", "ext::")) and "\n" not in remote.url


@pytest.mark.parametrize("url", ["--upload-pack=touch {}", "ext::touch {}"])
async def test_a_url_runs_nothing(mirrors, tmp_path, url):
    with pytest.raises(FixSetup, match="url must be"):
        await mirrors.fetch(Repo(url=url.format(tmp_path / "ran")))
    assert not (tmp_path / "ran").exists()


async def test_a_mirror_follows_commits_and_the_default_branch(mirrors, upstream):
    repo = Repo(url=str(upstream.path))
    assert await price(mirrors, repo) == b"1"
    upstream.git("branch", "--move", "release/next")
    upstream.commit({"price": "2"})
    assert await price(mirrors, repo) == b"2"
    upstream.git("switch", "--detach")
    upstream.commit({"price": "3"})
    assert await price(mirrors, repo) == b"3"
    with pytest.raises(FixSetup, match="no branch named trunk"):
        await (await mirrors.fetch(repo)).read("trunk", "price", 100)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs to give files away")
async def test_a_local_repository_of_another_user(mirrors, upstream):
    for path in [upstream.path, *upstream.path.rglob("*")]:
        os.chown(path, 65534, 65534)
    assert await price(mirrors, Repo(url=str(upstream.path))) == b"1"


@pytest.mark.parametrize("in_url", [False, True])
async def test_the_token_is_in_no_file_and_no_command_line(
    mirrors, forge, hosted, tmp_path, in_url
):
    command_lines = []

    async def look():
        pending = [os.getpid()]
        while pending:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                pid = pending.pop()
                command_lines.append(Path(f"/proc/{pid}/cmdline").read_text())
                pending += Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    forge.before_git = look
    repo = Repo(url=hosted.url.replace("//", f"//member:{TOKEN}@")) if in_url else hosted
    await (await mirrors.fetch(repo)).check_out(None, tmp_path / "checkout")
    assert hosted.url in "".join(command_lines) and TOKEN not in "".join(command_lines)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in path.read_bytes() for path in files)


@pytest.mark.parametrize("token", [None, Secret("a-revoked-token")])
async def test_a_refused_token_is_reported_even_with_a_mirror(mirrors, hosted, token):
    await mirrors.fetch(hosted)
    with pytest.raises(FixSetup, match="check its url and token") as raised:
        await mirrors.fetch(Repo(url=hosted.url, token=token))
    assert "revoked" not in str(raised.value)


async def test_an_outage_falls_back_to_the_mirror(mirrors, forge, hosted, monkeypatch):
    forge.down = True
    with pytest.raises(TryAgain):
        await mirrors.fetch(hosted)
    forge.down = False
    await mirrors.fetch(hosted)
    forge.down = True
    assert await price(mirrors, hosted) == b"1"
    forge.down, forge.before_git = False, asyncio.Event().wait
    monkeypatch.setattr(limits, "FORGE_SECONDS", 0.2)
    assert await price(mirrors, hosted) == b"1"


async def test_concurrent_fetches_share_one(mirrors, forge, hosted, tmp_path):
    await Mirrors(tmp_path / "alone").fetch(hosted)
    alone = len(forge.requests)
    first, *others = [asyncio.create_task(price(mirrors, hosted)) for _ in range(6)]
    await asyncio.sleep(0)
    first.cancel()
    assert await asyncio.gather(*others) == [b"1"] * 5
    assert len(forge.requests) == 2 * alone


@pytest.mark.parametrize("cloned", [False, True])
async def test_a_kill_in_the_middle_of_a_fetch(mirrors, forge, hosted, upstream, tmp_path, cloned):
    if cloned:
        await mirrors.fetch(hosted)
    upstream.commit({"price": "2"})
    service = f"""
import asyncio, pathlib, summons_forge
from summons_core.resources import Repo, Secret
mirrors = summons_forge.Mirrors(pathlib.Path({str(tmp_path / "mirrors")!r}))
asyncio.run(mirrors.fetch(Repo(url={hosted.url!r}, token=Secret({TOKEN!r}))))
"""

    async def kill_once_objects_are_asked_for():
        if b"want " in await forge.requests[-1].read():
            process.kill()

    forge.before_git = kill_once_objects_are_asked_for
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", service)
    assert await process.wait() == -9
    forge.before_git = None
    (mirror,) = (tmp_path / "mirrors").glob("*.git")
    for lock in ("HEAD.lock", "config.lock", "packed-refs.lock", "refs/heads/trunk.lock"):
        (mirror / lock).touch()
    assert await price(mirrors, hosted) == b"2"
