import json
import os
import pty
import subprocess

import pytest

from gatewright.reports import ARTIFACTS


def test_init_writes_a_suite_that_runs_and_overwrites_nothing(project):
    assert project.cli("init", out=False).code == 0
    ran = project.cli("run", out=False)
    assert (ran.code, "PROMOTE" in ran.printed) == (0, True)
    report = project.folder / ran.printed.splitlines()[-1].removeprefix("Report: ")
    assert sorted(file.name for file in report.parent.iterdir()) == sorted(ARTIFACTS)
    assert project.cli("init", out=False).code == 2


def test_init_tells_a_program_what_it_wrote_and_what_is_next(project):
    said = json.loads(project.cli("init", "evals", "--json", out=False).printed)
    assert sorted(said["written"]) == sorted(f"evals/{each.name}" for each in project.folder.glob("evals/*"))
    assert said["todo"] == ["gatewright run evals/gatewright.yaml"]


def test_ci_ends_a_problem_before_its_remedy_begins(project):
    ran = project.cli("ci", "--lane", "static")
    assert (ran.code, "there is no such suite. Name one" in ran.printed) == (2, True)


def test_the_workspace_ignores_itself_and_the_result_names_the_commit_and_job(project):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    project.cli("init", "evals", out=False)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *command], check=True)
    job = {"GITHUB_SERVER_URL": "https://github.com", "GITHUB_REPOSITORY": "a/b", "GITHUB_RUN_ID": "7"}
    project.cli("run", "evals", out=False, env=job | {"PYTHONDONTWRITEBYTECODE": "1"})
    assert subprocess.check_output([*git, "status", "--porcelain"]) == b""
    result = project.cli("report").result
    assert result["git_sha"] == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert result["job_url"] == "https://github.com/a/b/actions/runs/7"


def test_json_output_is_only_json(project):
    project.write("app.py", "def answer(text):\n    print('noise')\n    return text")
    with project.suite(candidate={"python": "app.py:answer"}).start(
        "run", "--json", stderr=subprocess.PIPE
    ) as run:
        assert json.loads(run.communicate()[0])["exit_code"] == 0


def test_a_missing_suite_is_invalid(project):
    ran = project.cli("run")
    assert (ran.code, ran.result["status"]) == (2, "INVALID")
    assert "gatewright init" in ran.printed


def test_a_terminal_gets_a_bar_and_a_log_gets_plain_lines(project, serve):
    project.suite(5, candidate=serve().model())
    assert "\x1b" not in project.cli("run").printed
    screen, terminal = pty.openpty()
    with project.start("run", stderr=terminal, env={"TERM": "xterm", "COLUMNS": "120"}) as run:
        run.communicate()
    drawn = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert "5/5 trials" in drawn
    assert "/s, $0.000" in drawn


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("gatewright res", ["rescore"]),
        ("gatewright run --ea", ["--early-stop"]),
        ("gatewright run --lane s", ["static", "smoke"]),
    ],
)
def test_the_shell_completes_commands_options_and_lanes(project, typed, offered):
    asked = {
        "_GATEWRIGHT_COMPLETE": "complete_bash",
        "COMP_WORDS": typed,
        "COMP_CWORD": str(typed.count(" ")),
    }
    assert project.cli(env=asked, out=False).printed.split() == offered


def test_a_ci_job_reports_as_json(project):
    project.cli("init", out=False)
    with project.start("ci", "--lane", "static", "--json", stderr=subprocess.DEVNULL) as process:
        said = json.load(process.stdout)
    assert (said["exit_code"], [each["outcome"] for each in said["suites"]]) == (0, ["VALID"])
