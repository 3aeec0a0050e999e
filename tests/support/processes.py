"""Whether a process that an app started is gone."""

import subprocess
import time


def assert_ends(pid_file):
    ask = ["ps", "-o", "stat=", "-p", str(int(pid_file.read_text()))]
    deadline = time.monotonic() + 30
    # An orphan stays a zombie where nothing reaps it.
    while subprocess.run(ask, capture_output=True, text=True).stdout.strip()[:1] not in ("", "Z"):
        assert time.monotonic() < deadline, "the process is still running"
        time.sleep(0.05)
