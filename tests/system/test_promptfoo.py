"""Real promptfoo and the imported suite agree on every case."""

import json
import subprocess
import sys

from tests.support.parts import require
from tests.support.promptfoo import CONFIGS, PROGRAM

OFFLINE = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
NAMES = ["code", "text", "files", "scores", "apps", "models"]


def test_six_configs_pass_and_fail_alike_and_send_the_same_requests(tmp_path):
    require(PROGRAM.is_file(), f"promptfoo is not at {PROGRAM}")
    require(subprocess.run([*OFFLINE, "true"]).returncode == 0, "a network namespace cannot be made")

    command = [*OFFLINE, sys.executable, "-m", "tests.support.promptfoo", tmp_path, *NAMES]
    done = subprocess.run(command, cwd=CONFIGS.parents[2], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    for name in NAMES:
        assert found[name]["gatewright"] == found[name]["promptfoo"], name
        assert set(found[name]["promptfoo"].values()) == {True, False}, name
        theirs, ours = found[name]["requests"]
        assert ours == theirs, name
