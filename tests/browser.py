"""Fixtures for a real browser, the system's Chromium. Import both into a test module."""

import shutil
from contextlib import AsyncExitStack

import pytest
from playwright.async_api import async_playwright, expect

from tests.standins.server import PATIENCE

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}

_REPORT_VIOLATIONS = """
addEventListener("securitypolicyviolation", (event) => {
  throw new Error(`CSP ${event.violatedDirective} blocked ${event.blockedURI}`);
});
"""

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
async def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is missing; `make test` installs it"
    async with async_playwright() as playwright:
        # Nothing but loopback resolves, so neither a page nor the browser reaches out.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        browser = await playwright.chromium.launch(executable_path=program, args=[offline])
        yield browser
        await browser.close()


@pytest.fixture
async def visit(chromium):
    """`await visit(url)` is a page in a fresh profile. Any script error fails the test."""
    errors = []
    async with AsyncExitStack() as stack:

        async def open_page(url, **context_options):
            context = await stack.enter_async_context(await chromium.new_context(**context_options))
            context.on("weberror", lambda failure: errors.append(failure.error.message))
            await context.add_init_script(_REPORT_VIOLATIONS)
            page = await context.new_page()
            await page.goto(url)
            return page

        yield open_page
    assert errors == []
