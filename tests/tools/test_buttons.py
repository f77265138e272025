"""A held call's buttons on the chat page, in a real browser."""

# ruff: noqa: F811

from playwright.async_api import expect

from tests.browser import chromium, visit  # noqa: F401
from tests.standins.model import call
from tests.test_ladder import grant
from tests.tools.crew import hold


async def test_the_buttons_check_who_presses_and_go_once_it_is_decided(summons, model, visit):
    toml = '[chat_links.lobby]\ntoken = "lobby-token"\n' + hold("reply")
    await summons.start(toml)
    model.script(call("reply", text="<b>Shipped</b>"), "Done.")
    page = await visit(f"{summons.url}/chat/lobby-token/")
    await expect(page.get_by_role("status")).to_have_text("Connected")
    await page.get_by_label("Message", exact=True).fill("go")
    await page.keyboard.press("Enter")
    await expect(page.locator("#log pre")).to_contain_text('"text": "<b>Shipped</b>"')
    approve = page.get_by_role("button", name="Approve")
    await approve.click()
    await expect(page.get_by_text("Only an admin of the folder")).to_be_visible()

    ((visitor,),) = await summons.sql("SELECT asker FROM runs")
    await summons.apply(toml + grant(visitor, "admin", "main"))
    await approve.click()
    await expect(page.locator("#log .answer .prose")).to_have_text(["<b>Shipped</b>", "Done."])
    await expect(page.get_by_text("Approved by Visitor")).to_be_visible()
    await expect(approve).to_have_count(0)
