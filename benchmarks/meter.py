"""The CPU time and peak memory of a command, with all its descendants."""

import os
import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

SAMPLE_SECONDS = 0.1


class Usage(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float


def resident_bytes(root):
    total = 0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def measure(command, folder, env):
    log = folder / "output.log"
    started = time.monotonic()
    with log.open("wb") as output:
        child = psutil.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    peak_of_tree = 0
    while True:
        ended, status, usage = os.wait4(child.pid, os.WNOHANG)
        if ended:
            break
        peak_of_tree = max(peak_of_tree, resident_bytes(child))
        time.sleep(SAMPLE_SECONDS)
    if exit_code := os.waitstatus_to_exitcode(status):
        raise SystemExit(f"{command[0]} exited with {exit_code}:\n{log.read_text()[-4000:]}")

    # The kernel knows the exact peak of the largest process; only sampling sees the sum of several.
    peak = max(peak_of_tree, usage.ru_maxrss * 1024)
    return Usage(usage.ru_utime + usage.ru_stime, time.monotonic() - started, peak / 1e6)
