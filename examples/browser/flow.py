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
    await page.named("post").click()
    return notice


async def is_posted(page, event):
    await page.goto("/")
    return await page.get_by_role("listitem").filter(has_text=write_notice(event)).count() > 0
