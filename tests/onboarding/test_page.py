"""The invite page, in a real browser."""

import pytest
from playwright.async_api import expect

from tests.browser import PHONE, chromium, visit  # noqa: F401
from tests.standins.telegram import STRANGER

FITS = "document.documentElement.scrollWidth <= innerWidth"


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
async def test_a_visitor_gets_a_code_that_lets_them_in(house, visit, device):  # noqa: F811
    _, link = await house.invite()
    page = await visit(link, permissions=["clipboard-read", "clipboard-write"], **device)
    await expect(page.get_by_role("heading")).to_have_text("You are invited to talk to guide")
    await page.get_by_role("button", name="Get my code").click()
    await expect(
        page.get_by_text("In a direct message to @summons_bot on Telegram")
    ).to_be_visible()
    assert await page.evaluate(FITS)

    await page.get_by_role("button", name="Copy the code").click()
    await expect(page.get_by_role("button", name="Copied")).to_be_visible()
    code = await page.evaluate("navigator.clipboard.readText()")
    start = page.get_by_role("link", name="Open Telegram")
    await expect(start).to_have_attribute("href", f"https://t.me/summons_bot?start={code}")
    assert "You're in" in await house.ask(STRANGER, f"/start {code}")

    await page.goto(link)
    await expect(page.get_by_role("heading")).to_have_text("This invite is used up")
