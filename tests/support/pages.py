"""Tabs in Chromium that fail a test on any script error, policy violation or request to another site."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest


@pytest.fixture(scope="module")
def web_browser():
    from playwright.sync_api import expect

    from tests.support.chromium import chromium

    expect.set_options(timeout=30_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(web_browser):
    faults = []

    def note_error(message):
        # A refusal's status is the page's to explain.
        if message.type == "error" and "the server responded with a status of 4" not in message.text:
            faults.append(message.text)

    with ExitStack() as contexts:

        def opened(served, who="owner", path="/", **options):
            page = contexts.enter_context(web_browser.new_context(**options)).new_page()
            page.set_default_timeout(60_000)
            page.on("pageerror", faults.append)
            page.on("console", note_error)
            page.on(
                "request", lambda sent: sent.url.startswith((served.url, "data:")) or faults.append(sent.url)
            )
            page.goto(served.link(who, path))
            return settled(page)

        yield opened
    assert faults == []


def aside(work):
    """Playwright holds this thread's event loop, and a run needs one of its own."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()


def settled(page):
    """Past the page that says that figures are being worked out."""
    page.locator("main:not(:has(progress))").wait_for()
    page.wait_for_load_state()
    return page


def follow(page, locator):
    with page.expect_navigation():
        locator.click()
    return settled(page)


def send(page, *keys):
    """Presses keys, of which the last leads to another page."""
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)
    return settled(page)
