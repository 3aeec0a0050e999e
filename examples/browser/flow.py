"""The agent: it words a notice, signs in and posts it."""

import os


def write_notice(event):
    """A real agent would ask a model here."""
    return f"{event['what']}: {event['when']}. Everyone is welcome."


async def post_notice(page, event):
    await page.goto("/login")
    await page.named("user").fill("agent")
    await page.named("password").fill(os.environ.get("BOARD_PASSWORD", "correct-horse"))
    await page.named("sign_in").click()
    await page.named("notice").fill(notice := write_notice(event))
    page.shown_before = await copies_of(page, notice)
    await page.named("post").click()
    return notice


async def is_posted(page, event):
    """An earlier run may have posted the same notice, so the board must show one more."""
    await page.goto("/")
    return await copies_of(page, write_notice(event)) > page.shown_before


async def copies_of(page, notice):
    await page.wait_for_load_state()
    return await page.get_by_role("listitem").filter(has_text=notice).count()
