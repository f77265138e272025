"""The front page and the run page."""

import re

import aiohttp
import pytest
from playwright.async_api import expect

from summons_core.chat import Sender
from tests.browser import chromium, visit  # noqa: F401
from tests.instance import ADMIN_TOKEN
from tests.standins.model import call
from tests.visitor import Visitor, post_to

TOKEN = "lobby-token"
AS_ADMIN = {"Authorization": f"Bearer {ADMIN_TOKEN}"}


@pytest.fixture
async def run_url(start, model):
    summons = await start(f'[agents.main]\n[chat_links.lobby]\ntoken = "{TOKEN}"')
    model.script(call("reply", text="The **answer**"), call("finish", summary="The summary"))
    async with Visitor(f"{summons.url}/chat/{TOKEN}/") as visitor:
        await visitor.say(f"The <i>question</i> about {TOKEN}")
        return re.search(r"\[Run\]\((.+)\)", (await visitor.entry("closing"))["text"])[1]


async def get(url, headers=None):
    async with aiohttp.request("GET", url, headers=headers) as response:
        return response.status, await response.text()


async def test_the_front_page_gives_no_token_away(run_url, summons):
    status, page = await get(summons.url)
    assert status == 200 and "AI agents" in page
    assert TOKEN not in page and ADMIN_TOKEN not in page


@pytest.mark.parametrize("authorization", ["", "Bearer wrong", "Basic =x", f"Other {ADMIN_TOKEN}"])
async def test_the_link_alone_shows_facts_and_no_words(run_url, authorization):
    headers = {"Authorization": authorization}
    status, page = await get(run_url, headers)
    assert status == 200
    assert "Run of main" in page and "Finished" in page and "Tool calls</dt><dd>2<" in page
    assert "Turns</dt><dd>1<" in page
    assert not re.search("question|answer|summary|visitor/", page)
    assert (await get(f"{run_url}?sign-in=1", headers))[0] == 401


async def test_the_admin_reads_requests_and_posts_but_no_secret(run_url, summons):
    run = run_url.rpartition("/")[2]
    await post_to(summons, "An invitation", run=run, only_for=Sender("web:visitor/1", "Visitor"))
    await summons.settle()
    _, page = await get(run_url, AS_ADMIN)
    assert "The &lt;i&gt;question&lt;/i&gt; about [secret]" in page
    assert "The <strong>answer</strong>" in page
    assert "An invitation" not in page


async def test_a_long_run_is_paged(run_url, summons):
    for number in range(100):
        await post_to(summons, f"Post {number}.", run=run_url.rpartition("/")[2])
    await summons.settle()
    _, first = await get(run_url, AS_ADMIN)
    _, second = await get(run_url + re.search(r'href="(\?after=\d+)"', first)[1], AS_ADMIN)
    assert re.findall(r"Post (\d+)\.", first + second) == [str(number) for number in range(100)]
    assert "?after=" not in second


async def test_an_unknown_run_is_not_found(start):
    summons = await start("[agents.main]")
    for id in ("0" * 32, "%00"):
        assert (await get(f"{summons.url}/runs/{id}", AS_ADMIN))[0] == 404


async def test_a_browser_signs_in_with_the_token_as_its_password(run_url, visit):  # noqa: F811
    page = await visit(run_url, http_credentials={"username": "any", "password": ADMIN_TOKEN})
    await expect(page.locator("dl")).to_have_css("display", "grid")
    await expect(page.get_by_role("article")).to_have_count(0)
    await page.get_by_role("link", name="Sign in").click()
    await expect(page.get_by_role("article").first).to_contain_text("question")
