import sys

import psutil
import pytest

from gatewright.ci import steps
from gatewright.ci.steps import run_step
from gatewright.core.redaction import Redactor
from tests.support.processes import assert_ends

REDACTOR = Redactor({"hunter2hunter2": "${PASSWORD}"})


def run(command, folder, timeout=60, **options):
    return run_step(command, folder, REDACTOR, timeout=timeout, **options)


def test_both_streams_are_logged_without_colour_or_secrets(tmp_path):
    step = run(r"printf 'hunter2\033[7mhunter2\n'; echo $WORD >&2; exit 4", tmp_path, variables={"WORD": "w"})
    assert (step.log, step.ending, step.passed) == ("${PASSWORD}\nw\n", "exited with 4", False)


@pytest.mark.parametrize("start", ["sleep 600", "setsid sleep 600", "env -i sleep 600"])
def test_what_a_command_started_ends_with_it(tmp_path, start):
    assert run(f"({start} & echo $! > pid)", tmp_path).passed
    assert_ends(tmp_path / "pid")


def test_a_timeout_ends_even_what_ignores_sigterm(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "_GRACE_SECONDS", 0.2)
    step = run("trap '' TERM; sleep 600 & echo $! > pid; wait", tmp_path, timeout=2)
    assert step.exit_code is None
    assert_ends(tmp_path / "pid")


def test_a_server_outlives_its_step(tmp_path):
    assert run("sleep 600 & echo $! > pid", tmp_path, starts_a_server=True).passed
    server = psutil.Process(int((tmp_path / "pid").read_text()))
    assert server.status() != psutil.STATUS_ZOMBIE
    server.kill()


def test_a_long_log_keeps_whole_lines_of_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "MAX_LOG_BYTES", 12)
    assert run(f"{sys.executable} -c \"print('hunter2hunter2'); print('end')\"", tmp_path).log == "[…]\nend\n"


def test_a_missing_folder_is_no_crash(tmp_path):
    assert run("true", tmp_path / "gone").exit_code == 127
