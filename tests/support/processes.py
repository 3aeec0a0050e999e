"""Whether a process that an app started is gone."""

import subprocess

from tests.support.waiting import wait_for


def assert_ends(pid_file):
    ask = ["ps", "-o", "stat=", "-p", str(int(pid_file.read_text()))]
    # An orphan stays a zombie where nothing reaps it.
    wait_for(
        lambda: subprocess.run(ask, capture_output=True, text=True).stdout.strip()[:1] in ("", "Z"),
        "the process is still running",
    )
