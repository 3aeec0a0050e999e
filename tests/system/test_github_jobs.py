"""The scripts of the generated workflows and of the action, run as a runner would, for each kind of event."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gatewright.files.yaml import load_yaml
from tests.support.github import HEAD, PERSON, TOKEN

ROOT = Path(__file__).parents[2]
SUITE = "my evals.yaml"
GOOD = "def answer(question):\n    return question\n"
WORSE = "def answer(question):\n    return question if int(question[1:]) % 2 else '@ana'\n"


@pytest.fixture
def shop(repository):
    """A suite with no baseline, its workflows, and a branch for a pull request."""
    repository.project.suite(60, candidate={"python": "app.py:answer"}).write("app.py", GOOD)
    Path("gatewright.yaml").rename(SUITE)
    assert repository.project.cli("init", "--github", SUITE, out=False).code == 0
    repository.commit({".gitignore": "__pycache__\n"})
    repository.git("switch", "--create", "change")
    return repository


def bash(script, variables):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        env=os.environ | path | variables,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert TOKEN not in done.stdout + done.stderr
    return done


def evaluate(lane, variables):
    (job,) = load_yaml(Path(f".github/workflows/evaluation-{lane}.yml")).data["jobs"].values()
    (script,) = (step["run"] for step in job["steps"] if "run" in step)
    return bash(script, {"AGAINST": "", "OWNER": "ana", "SUITE": "", "REASON": ""} | variables)


@pytest.mark.parametrize("event", ["push", "fork"])
def test_the_static_job_runs_for_anybody(shop, github, event):
    assert evaluate("static", github.job(event)).returncode == 0
    assert "## VALID" in github.summary.read_text()
    assert not github.server.seen


def test_a_pull_request_has_one_comment_that_follows_it(shop, github):
    imitation = {"id": 1, "on": "7", "user": PERSON, "body": "<!-- gatewright: verdict -->\nMine."}
    github.comments += [dict(imitation) for _ in range(130)]
    shop.commit({"app.py": WORSE})
    done = evaluate("smoke", github.job("internal"))
    assert done.returncode == 0, done.stderr
    (comment,) = github.comments[130:]
    assert all(part in comment["body"] for part in ("## REJECT", "0 of 2 stable windows", HEAD))
    assert comment["body"].endswith(github.summary.read_text())

    shop.commit({"app.py": GOOD, "README.md": "Words.\n"})
    assert evaluate("smoke", github.job("internal")).returncode == 0
    assert github.comments == [imitation] * 130 + [comment]
    assert "reaches no suite" in comment["body"]


@pytest.mark.parametrize("event", ["fork", "dependabot"])
def test_an_outsiders_change_fails_unevaluated_unless_it_reaches_no_suite(shop, github, event):
    shop.commit({"README.md": "Words.\n"})
    assert evaluate("smoke", github.job(event)).returncode == 0
    shop.commit({"app.py": f"open({str(github.folder / 'imported')!r}, 'w')\n{GOOD}"})
    assert evaluate("smoke", github.job(event)).returncode == 3
    assert "nothing was evaluated" in github.summary.read_text()
    assert not (github.folder / "imported").exists()
    assert not github.server.seen


def test_a_missing_merge_base_is_no_pass(shop, github):
    shop.git("branch", "--delete", "main")
    assert evaluate("smoke", github.job("internal")).returncode == 3
    assert "no commit to compare with" in github.comments[0]["body"]


def test_bad_nights_share_an_issue_that_a_good_one_closes(shop, github):
    shop.git("tag", "deploy-1")
    shop.commit({"app.py": WORSE})
    for _ in range(2):
        evaluate("nightly", github.job("schedule"))
    (issue,), (comment,) = github.issues, github.comments
    assert "@ana: the nightly" in issue["body"]
    assert (issue["state"], comment["on"]) == ("open", "1")
    shop.commit({"app.py": GOOD})
    assert evaluate("nightly", github.job("schedule")).returncode == 0
    assert issue["state"] == "closed"


def test_a_first_night_compares_the_commit_with_itself(shop, github):
    assert evaluate("nightly", github.job("schedule")).returncode == 0
    assert all(part in github.summary.read_text() for part in ("## HOLD", "1 of 7 nightly runs"))
    assert not github.issues


def test_the_pipeline_tests_what_has_changed(repository, github):
    failing = {"tests": {"unit": {"run": "false"}}}
    repository.pipeline(services={name: {"paths": [f"{name}/"], **failing} for name in ("api", "web")})
    assert repository.project.cli("init", "--github", out=False).code == 0
    repository.commit({"api/main.go": "1", "web/main.ts": "1"})
    repository.git("tag", "deploy-1")
    repository.commit({"api/main.go": "2"})
    jobs = load_yaml(Path(".github/workflows/pipeline.yml")).data["jobs"].values()
    scripts = {step["name"]: step["run"] for job in jobs for step in job["steps"] if "run" in step}
    variables = github.job("push") | {"GITHUB_OUTPUT": str(output := github.folder / "output")}
    steps = ("Find what has changed", "Build and test", "Summarise")
    assert [bash(scripts[name], variables).returncode for name in steps] == [0, 1, 0]
    (line,) = output.read_text().splitlines()
    assert json.loads(line.removeprefix("changes="))["services"] == ["api"]
    assert "api.unit" in github.summary.read_text()


def test_the_pipeline_repairs_a_failed_push(repository, github):
    service = {"paths": ["api/"], "tests": {"unit": {"run": "grep -q 2 *.go"}}}
    repository.pipeline(services={"api": service}, repair={"run": "echo 2 > api/main.go"})
    assert repository.project.cli("init", "--github", out=False).code == 0
    repository.commit({"api/main.go": "1"})
    job = load_yaml(Path(".github/workflows/pipeline.yml")).data["jobs"]["repair"]
    scripts = [step["run"] for step in job["steps"] if "run" in step]
    variables = github.job("push")
    assert [bash(script, variables).returncode for script in scripts] == [1, 0]
    assert "[ci-autofix]" in repository.git("log", "--branches=ci-autofix", "--format=%s")


def test_promotion_needs_a_frozen_split(shop, github):
    assert evaluate("promotion", github.job("by hand") | {"AGAINST": "main"}).returncode == 2
    assert "frozen" in github.summary.read_text()


def test_the_action_blocks_and_a_refused_comment_changes_nothing(shop, github):
    step = load_yaml(ROOT / "action.yml").data["runs"]["steps"][1]
    inputs = {name: "" for name, value in step["env"].items() if value.startswith("${{ inputs.")}
    shop.commit({"app.py": WORSE})
    github.refuses = True
    done = bash(step["run"], inputs | github.job("internal") | {"LANE": "smoke", "SUITES": f"{SUITE}\n\n"})
    assert done.returncode == 1
    assert "::warning::The report was not posted" in done.stderr
    assert "## REJECT" in github.summary.read_text()
    assert len(list(github.folder.glob("gatewright/smoke/*/report.html"))) == 1
