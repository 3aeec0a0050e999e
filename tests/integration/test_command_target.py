import json
import os
import sys
import threading

import pytest

from tests.support.processes import assert_ends

PEM = "-----BEGIN PRIVATE KEY-----\n" + "c2VjcmV0IGtleSBsaW5l\n" * 200 + "-----END PRIVATE KEY-----"


def run(project, command, cases=1, env=None, **settings):
    return project.suite(cases, candidate={"command": command, "env": env or {}}, **settings).run()


def one(input):
    return [{"id": "c", "input": input, "expected": input}]


@pytest.mark.parametrize("command", ["cat", ["cat"], "cat | cat", "A=1 cat", "cd . && cat"])
def test_the_input_goes_in_on_stdin_unchanged(project, command):
    text = "use {# or {{ 2+2 }} or ${HOME}; $(touch hit) 'é'\n\"x\""
    assert run(project, command, one(text)).trial["output"] == text
    assert not (project.folder / "hit").exists()


def test_data_goes_in_as_json(project):
    assert json.loads(run(project, "cat", one({"a": [1, None]})).trial["output"]) == {"a": [1, None]}


def test_one_trailing_newline_is_dropped(project):
    assert run(project, r"printf ' a\n\n'").trial["output"] == " a\n"


def test_a_large_input_passes_whether_or_not_it_is_read(project):
    assert run(project, "cat", one("x" * 3_000_000)).code == 0
    assert run(project, "echo hi", one("x" * 3_000_000)).trial["output"] == "hi"


def test_it_runs_in_the_suites_folder_and_knows_of_the_evaluation(project, monkeypatch):
    monkeypatch.chdir("/")
    ran = run(project, 'echo "$GATEWRIGHT_EVAL $MODE $(pwd -P)"', env={"MODE": 2, "GATEWRIGHT_EVAL": "0"})
    assert ran.trial["output"] == f"1 2 {project.folder.resolve()}"
    assert ran.result["arms"]["candidate"]["barrier"] == "cooperative"


@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_a_variables_value_stays_one_word_of_text(project, monkeypatch, quote):
    monkeypatch.setenv("WORD", value := "a  'b\" $(touch hit); `c` \\")
    run(project, f"printf %s {quote}${{WORD}}{quote} > got")
    assert (project.folder / "got").read_text() == value


def test_a_variable_may_be_the_whole_command(project, monkeypatch):
    monkeypatch.setenv("APP", "cat -")
    assert run(project, "${APP}").code == 0


def test_a_non_zero_exit_scores_0_and_no_check_runs(project):
    ran = run(project, "echo fine; echo why >&2; exit 3", checks=[{"contains": "bad", "negate": True}])
    trial = ran.trial
    assert (ran.code, trial["status"], trial["scores"]) == (1, "error", {"contains": 0})
    assert trial["error"] == "the program exited with status 3: why"
    assert len(trial["attempts"]) == 1


def test_a_signal_and_an_empty_answer_are_the_apps_fault(project):
    assert run(project, "kill -9 $$").trial["error"] == "the program was ended by signal 9"
    assert run(project, "echo").trial["status"] == "no_answer"


def test_exit_75_is_retried_and_then_missing_evidence(project):
    ran = run(project, "test -e tried && cat || { touch tried; exit 75; }")
    assert (ran.code, len(ran.trial["attempts"])) == (0, 2)
    ran = run(project, "exit 75", retries=0)
    assert (ran.code, ran.result["status"]) == (3, "BLOCKED_EXTERNAL")


@pytest.mark.parametrize("secret", [PEM, "hunter2-" * 400])
def test_the_end_of_stderr_holds_no_part_of_a_secret(project, secret):
    ran = run(project, 'seq 200000 >&2; echo "$DB_PASSWORD failed" >&2; exit 1', env={"DB_PASSWORD": secret})
    assert ran.trial["error"].endswith("\n200000\n[REDACTED] failed")
    assert secret[40:60] not in json.dumps([ran.trial, ran.manifest])


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("no-such-program --flag", "'no-such-program' was not found"),
        ("A=1 ./missing.sh", "'./missing.sh' was not found"),
        (["no such"], "'no such' was not found"),
        ("./cases.jsonl", "cannot be run as it is"),
        ("cases.jsonl", "cannot be run as it is"),
        ("echo 'open", "no closing quotation"),
        (" ", "the command is empty"),
        ([], "the command is empty"),
        ("echo {{ input }}", "not a template"),
    ],
)
def test_a_command_that_cannot_work_is_refused_before_any_call(project, command, problem):
    ran = run(project, command)
    assert (ran.code, ran.result["status"]) == (2, "INVALID")
    assert problem in ran.reason and "gatewright.yaml:" in ran.reason


def test_a_missed_deadline_ends_the_grandchildren_too(project):
    ran = run(project, "trap '' TERM; sleep 600 & echo $! > pid; wait", timeout=1)
    assert ran.trial["status"] == "timeout"
    assert_ends(project.folder / "pid")


def test_a_grandchild_that_holds_the_pipes_does_not_hold_the_answer(project):
    assert run(project, "sleep 600 & echo $! > pid; cat").code == 0
    assert_ends(project.folder / "pid")


def test_endless_output_is_stopped(project):
    assert "larger than the limit of 32 MB" in run(project, "yes").trial["error"]


def test_the_files_that_it_names_are_in_the_digest(project):
    project.write("app.py", "print(input())")
    project.write("conf.ini", "a")
    command = f"{sys.executable} app.py --config=conf.ini calls.log 2>> errors.txt"

    def digest():
        return run(project, command).result["arms"]["candidate"]["digest"]

    first = digest()
    project.write("calls.log", "grows")
    assert digest() == first
    project.write("app.py", "print(input() + '')")
    assert digest() != first
    assert list(run(project, command).manifest["arms"]["candidate"]["contents"]) == ["app.py", "conf.ini"]


def test_many_calls_from_another_thread_leave_no_descriptor_open(project):
    run(project, "cat")
    before, results = len(os.listdir("/dev/fd")), []  # noqa: PTH208
    thread = threading.Thread(target=lambda: results.append(run(project, "cat", 100, concurrency=16)))
    thread.start()
    thread.join()
    assert results[0].result["arms"]["candidate"]["accepted"] == 100
    assert len(os.listdir("/dev/fd")) <= before  # noqa: PTH208
