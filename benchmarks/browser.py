"""Dry-run trials in one browser, beside a plain Playwright script that launches a browser for each.

    .venv/bin/python -m benchmarks.browser

Times are of the whole command, on Linux. It exits with 1 if the target is missed, or a process is left.
"""

import asyncio
import ctypes
import json
import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections import Counter
from contextlib import contextmanager, suppress
from inspect import getsource
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

import psutil

from gatewright.targets.browser.launch import CHROMIUM_FLAGS
from tests.support.hostile_site import SESSION, hostile_site

TARGET = 0.5
PR_SET_CHILD_SUBREAPER = 36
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


def cpu_of_descendants():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return sum(os.times()[:4])


@contextmanager
def timed(times):
    wall, cpu = time.monotonic(), cpu_of_descendants()
    yield
    times["wall"] += time.monotonic() - wall
    times["CPU"] += cpu_of_descendants() - cpu


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--concurrency", type=int, default=2)
    options = parser.parse_args()
    trials, concurrency = options.trials, options.concurrency
    # Chromium's helpers outlive it for a moment. Unless they are adopted, their CPU time is lost.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    ours, theirs = Counter(), Counter()
    with hostile_site() as site, TemporaryDirectory() as folder:
        # Half before and half after, so that a machine that grows busier favours neither.
        with timed(theirs):
            asyncio.run(launch_for_each(site.url, trials // 2, concurrency))
        site.seen.clear()
        with timed(ours):
            left = dry_run(Path(folder).resolve(), site.url, trials, concurrency)
        writes = len(site.writes)
        with timed(theirs):
            asyncio.run(launch_for_each(site.url, trials - trials // 2, concurrency))
    for clock, seconds in ours.items():
        ratio = seconds / theirs[clock]
        print(f"{clock}: one browser {seconds:.1f} s, a browser each {theirs[clock]:.1f} s: {ratio:.2f}")
    print(f"target: {TARGET}; writes that reached the site: {writes}; processes left: {left}")
    sys.exit(bool(ours["wall"] / theirs["wall"] > TARGET or writes or left))


if __name__ == "__main__":
    main()
