"""Dry-run trials in one browser, beside a plain Playwright script that launches a browser for each.

    .venv/bin/python -m benchmarks.browser

Times are of the whole command. It exits with 1 if the target is missed, or a process is left behind.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from contextlib import suppress
from inspect import getsource
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

import psutil

from gatewright.targets.browser.launch import CHROMIUM_FLAGS
from tests.support.hostile_site import SESSION, hostile_site

TARGET = 0.5
GATEWRIGHT = Path(sys.executable).with_name("gatewright")
LOGIN = {"cookies": [{"name": "sid", "value": SESSION, "domain": "127.0.0.1", "path": "/"}]}


async def flow(page, input):
    await page.goto("/compose")
    await page.fill("textarea", input)
    await page.click("#post")


async def launch_for_each(url, trials, concurrency):
    """With the same flags. It holds nothing and records nothing, so it does less than a dry run."""
    from playwright.async_api import async_playwright

    async def work(playwright, numbers):
        for number in numbers:
            async with await playwright.chromium.launch(
                executable_path=which("chromium"), args=CHROMIUM_FLAGS
            ) as browser:
                await flow(await browser.new_page(base_url=url, storage_state=LOGIN), f"q{number}")

    async with async_playwright() as playwright:
        numbers = iter(range(trials))
        await asyncio.gather(*(work(playwright, numbers) for _ in range(concurrency)))


def dry_run(folder, url, trials, concurrency):
    """Gives the number of processes that it left."""
    target = {"browser": "flow.py:flow", "base_url": url, "submit": "POST /posts", "login": "login.json"}
    suite = {
        "dataset": [{"input": f"q{number}", "expected": f"q{number}"} for number in range(trials)],
        "candidate": target | {"action_timeout": 60},
        "checks": [{"equals": "{{ expected }}", "path": "submit.body.text"}],
        "concurrency": concurrency,
    }
    (folder / "gatewright.yaml").write_text(json.dumps(suite))
    (folder / "login.json").write_text(json.dumps(LOGIN))
    (folder / "flow.py").write_text(getsource(flow))
    subprocess.run([GATEWRIGHT, "run"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    left = 0
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            left += process.cwd() == str(folder)
    return left


def cpu_of_children():
    return sum(os.times()[2:4])


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--concurrency", type=int, default=2)
    options = vars(parser.parse_args())
    with hostile_site() as site, TemporaryDirectory() as folder:
        started = time.monotonic()
        left = dry_run(Path(folder).resolve(), site.url, **options)
        ours, writes = time.monotonic() - started, len(site.writes)
        our_cpu = cpu_of_children()
        asyncio.run(launch_for_each(site.url, **options))
        theirs = time.monotonic() - started - ours
    print(f"one browser {ours:.1f} s, a browser each {theirs:.1f} s: {ours / theirs:.2f} (target {TARGET})")
    print(f"CPU time: {our_cpu:.1f} s and {cpu_of_children() - our_cpu:.1f} s")
    print(f"writes that reached the site: {writes}; processes left: {left}")
    sys.exit(bool(ours / theirs > TARGET or writes or left))


if __name__ == "__main__":
    main()
