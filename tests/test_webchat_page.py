"""The chat page, in a real browser."""

# ruff: noqa: F811

import asyncio
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web
from playwright.async_api import expect

from summons_core import limits
from summons_core.chat import File
from summons_core.messages import Button
from tests.browser import PHONE, chromium, visit  # noqa: F401
from tests.standins.model import Held
from tests.standins.server import Server
from tests.visitor import png, post_to

TOKEN = "lobby-token"
CONFIG = f'[agents.main]\n[chat_links.lobby]\ntoken = "{TOKEN}"\n'

OFFER_IMAGE = """([kind, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], `${kind}.png`, { type: "image/png" }));
  const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  const event = kind === "paste" ? new ClipboardEvent(kind, options) : new DragEvent(kind, options);
  document.getElementById("text").dispatchEvent(event);
}"""


@pytest.fixture
async def link(start):
    return f"{(await start(CONFIG)).url}/chat/{TOKEN}"


@pytest.fixture
async def page(link, visit):
    page = await visit(link)
    await expect(page.get_by_role("status")).to_have_text("Connected")
    return page


async def say(page, text):
    await page.get_by_label("Message", exact=True).fill(text)
    await page.keyboard.press("Enter")


async def shows(page, *texts):
    """Exactly these messages and answers, with nothing left unsent or half written."""
    await expect(page.locator("#log :is(.bubble, .answer .prose)")).to_have_text(list(texts))
    await expect(page.locator(":is(#unsent, #draft) .entry")).to_have_count(0)


async def test_an_answer_streams_in_and_is_there_after_a_reload(page, model):
    model.script(held := Held(" world", after="**Hello**"))
    await say(page, "Hi <b>you</b>")
    await expect(page.locator("#draft strong")).to_have_text("Hello")
    held.release()
    await shows(page, "Hi <b>you</b>", "Hello world")
    await page.reload()
    await shows(page, "Hi <b>you</b>", "Hello world")


async def test_an_answer_runs_nothing_and_loads_nothing(page, model):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    model.script('<img src="x" onerror="throw 1"> ![leak](https://a.test/secret)')
    await say(page, "Hi")
    await shows(page, "Hi", '<img src="x" onerror="throw 1"> Image: leak')
    assert requested == [page.url]


async def test_enter_sends_unless_shifted_or_composing(page):
    box = page.get_by_label("Message", exact=True)
    await box.fill("one")
    await page.keyboard.press("Shift+Enter")
    await page.keyboard.type("two")
    await box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    await expect(box).to_have_value("one\ntwo")
    await page.keyboard.press("Enter")
    await shows(page, "one\ntwo", "Noted.")


async def test_images_come_by_button_paste_and_drop(page, model):
    big = {"name": "big.png", "mimeType": "image/png", "buffer": bytes(limits.IMAGE_BYTES + 1)}
    async with page.expect_file_chooser() as chooser:
        await page.get_by_label("Attach images").click()
    await (await chooser.value).set_files([big, big | {"name": "small.png", "buffer": png()}])
    await expect(page.get_by_role("alert")).to_have_text("big.png is over the limit of 5 MiB.")
    for kind in ("paste", "drop"):
        await page.evaluate(OFFER_IMAGE, [kind, list(png())])
    await expect(page.locator("#previews img")).to_have_count(3)
    await page.get_by_label("Send").click()
    await shows(page, "Noted.")
    assert model.requests[0].images == 3
    await expect(page.locator("#log img").last).to_have_js_property("naturalWidth", 2)


async def test_status_buttons_and_files(page, summons):
    await say(page, "Hi")
    status = await post_to(summons, "Thinking", kind="status")
    files = (File("notes.html", b"<p>"),)
    await post_to(summons, "May I?", buttons=(Button("Approve", "/approve 7"),), files=files)
    await post_to(summons, "Worked", kind="status", edits=status)
    await expect(page.locator(".status")).to_have_text(["Worked"])
    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator("#log .press .bubble")).to_have_text("Approve")
    async with page.expect_download() as downloading:
        await page.get_by_role("link", name="notes.html").click()
    download = await downloading.value
    assert download.suggested_filename == "notes.html"
    assert Path(await download.path()).read_bytes() == b"<p>"


async def test_messages_written_while_the_server_is_down_arrive_once(page, summons):
    await say(page, "Before")
    await shows(page, "Before", "Noted.")
    await summons.stop()
    await expect(page.get_by_role("status")).to_have_text("Reconnecting…")
    await say(page, "During")
    await expect(page.locator("#unsent")).to_contain_text("Not sent yet")
    await summons.start()
    await shows(page, "Before", "Noted.", "During", "Noted.")


async def test_an_unsent_message_outlasts_a_reload(page):
    await page.route(page.url, lambda route: route.abort())
    await say(page, "Kept")
    await expect(page.locator("#unsent")).to_contain_text("Not sent yet")
    await page.goto("about:blank")
    await page.unroute_all()
    await page.go_back()
    await shows(page, "Kept", "Noted.")


async def test_a_refused_message_is_shown_as_failed_and_can_be_retried(page, summons):
    await summons.apply("[agents.main]")
    await say(page, "Anyone?")
    await expect(page.locator("#unsent")).to_contain_text("Not sent. This chat link does not exist")
    await summons.apply(CONFIG)
    await page.get_by_role("button", name="Retry").click()
    await shows(page, "Anyone?", "Noted.")


async def test_an_open_page_starts_afresh_when_its_link_gets_another_agent(page, summons):
    await say(page, "First")
    await shows(page, "First", "Noted.")
    await summons.restart(f'{CONFIG}agent = "ada"\n[agents.ada]')
    await expect(page.get_by_role("heading", level=1)).to_have_text("ada")
    await page.wait_for_load_state()
    await say(page, "Second")
    await shows(page, "Second", "Noted.")


async def test_a_long_conversation_opens_at_its_end_and_fits_a_phone(link, visit, summons):
    page = await visit(link, **PHONE)
    await say(page, "x" * 500)
    await shows(page, "x" * 500, "Noted.")
    for number in range(60):
        await post_to(summons, f"Post {number}\n```\n{'wide ' * 50}\n```")
    await expect(page.get_by_text("Post 59")).to_be_in_viewport()
    await page.reload()
    await expect(page.get_by_text("Post 59")).to_be_in_viewport()
    await expect(page.get_by_role("article")).to_have_count(50)
    await page.get_by_role("button", name="Show earlier").click()
    await expect(page.get_by_role("article")).to_have_count(63)
    await expect(page.get_by_text("Post 10")).to_be_in_viewport()
    await expect(page.locator("#scroller")).to_have_js_property("scrollWidth", 390)
    await post_to(summons, "The newest")
    await expect(page.get_by_text("The newest")).not_to_be_in_viewport()
    await page.get_by_label("Go to the latest").click()
    await expect(page.get_by_text("The newest")).to_be_in_viewport()


class Proxy(Server):
    """Serves the web chat, and nothing else, under /team."""

    def __init__(self, upstream):
        super().__init__()
        self._upstream = upstream
        self.app.router.add_route("*", "/team/chat/{rest:.*}", self._forward)

    async def _forward(self, request):
        url = self._upstream + request.path_qs.removeprefix("/team")
        options = {"headers": request.headers, "data": await request.read() or None}
        async with aiohttp.request(request.method, url, allow_redirects=False, **options) as reply:
            response = web.StreamResponse(status=reply.status, headers=reply.headers)
            await response.prepare(request)
            async for chunk in reply.content.iter_any():
                await response.write(chunk)
            return response


async def test_it_works_under_a_proxys_prefix_and_in_two_tabs(link, summons, visit):
    async with Proxy(summons.url) as proxy:
        page = await visit(f"{proxy.origin}/team/chat/{TOKEN}")
        other = await page.context.new_page()
        await other.goto(page.url)
        await say(page, "Hi")
        await asyncio.gather(shows(page, "Hi", "Noted."), shows(other, "Hi", "Noted."))
        await expect(page.locator("#composer")).to_have_css("display", "grid")
