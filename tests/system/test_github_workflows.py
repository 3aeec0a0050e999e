"""What `init --github` writes, before the real linters."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from gatewright.ci.evaluations import pipeline_here
from gatewright.ci.github.scaffold import HOSTED, SETUP, scaffold
from gatewright.files.yaml import load_yaml
from tests.support.github import HEAD
from tests.support.local_llm import CACHE
from tests.support.parts import require

ROOT = Path(__file__).parents[2]
ACTIONLINT = Path(os.environ.get("GATEWRIGHT_TEST_ACTIONLINT", CACHE / "actionlint/bin/actionlint"))
ZIZMOR = Path(sys.executable).with_name("zizmor")
SOURCE = f"git+https://git.example/acme/gatewright@{HEAD}"
SERVICE = {"paths": ["api/"], "tests": {"unit": {"run": "true", "requires": {"env": ["JWT_SECRET"]}}}}
PIPELINES = {
    "bare": None,
    "tests": {"services": {"api": {"paths": ["api/"]}}},
    "all": {
        "services": {"api": SERVICE | {"release": {"start": "deploy ${DEPLOY_HOST} ${GATEWRIGHT_PORT}"}}},
        "repair": {"run": "agent ${AGENT_KEY} ${GATEWRIGHT_FAILURE_LOG}"},
        "suites": [{"suite": "gatewright.yaml"}],
    },
}


def init(repository, *options):
    return repository.project.cli("init", "--github", *options, out=False)


def passes(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def workflow(name):
    return Path(f".github/workflows/{name}.yml")


@pytest.mark.parametrize(
    ("pipeline", "runs_on"),
    [("bare", "ubuntu-latest"), ("tests", "self-hosted"), ("all", "self-hosted, linux")],
)
def test_the_workflows_pass_actionlint_and_zizmor(repository, pipeline, runs_on):
    shellcheck = ACTIONLINT.with_name("shellcheck")
    require(ACTIONLINT.is_file() and shellcheck.is_file(), f"actionlint is not at {ACTIONLINT}")
    repository.project.suite(candidate={"model": "openai/gpt-5.4-mini"})
    if PIPELINES[pipeline]:
        repository.pipeline(**PIPELINES[pipeline])
    assert init(repository, "--runs-on", runs_on, "--install-from", SOURCE).code == 0
    assert len(list(Path(".github/workflows").iterdir())) == (4 if pipeline == "bare" else 5)
    passes(ACTIONLINT, f"-shellcheck={shellcheck}")
    passes(ZIZMOR, "--offline", "--strict-collection", ".github", ROOT / "action.yml")


def test_jobs_that_outsiders_can_start_guard_secrets_and_runners(repository):
    repository.project.suite(candidate={"model": "openai/gpt-5.4-mini"})
    repository.pipeline(**PIPELINES["all"])
    assert (
        ": AGENT_KEY, DEPLOY_HOST, JWT_SECRET, OPENAI_API_KEY"
        in init(repository, "--runs-on", "self-hosted").printed
    )
    assert "secrets." not in workflow("evaluation-static").read_text()
    files = [load_yaml(path).data for path in Path(".github/workflows").iterdir()]
    jobs = {name: job for file in files if "pull_request" in file["on"] for name, job in file["jobs"].items()}
    assert all("github.event_name == 'push'" in jobs.pop(name)["if"] for name in ("release", "repair"))
    assert set(jobs) == {"evaluation-static", "evaluation-smoke", "changed", "test"}
    inside = jobs["test"]["env"]["TRUSTED"].strip("${} ")
    assert "head.repo.full_name == github.repository" in inside
    assert "github.actor != 'dependabot[bot]'" in inside
    for job in jobs.values():
        assert {"if", "needs"}.isdisjoint(job)
        assert job["runs-on"] == f"${{{{ ({inside}) && fromJSON('[\"self-hosted\"]') || 'ubuntu-latest' }}}}"
    given = [
        value for job in jobs.values() for step in job["steps"] for value in step.get("env", {}).values()
    ]
    secret = [value for value in given if "secrets." in value or "github.token" in value]
    assert len(secret) == 4
    assert all(value.startswith("${{ env.TRUSTED == 'true' && ") for value in secret)


def test_nothing_is_overwritten_unasked(repository):
    assert init(repository).code == init(repository).code == 0
    workflow("evaluation-smoke").write_text("mine")
    workflow("evaluation-static").unlink()
    ran = init(repository)
    assert (ran.code, workflow("evaluation-smoke").read_text()) == (2, "mine")
    assert not workflow("evaluation-static").exists()
    assert init(repository, "--force").code == 0
    assert "gatewright ci" in workflow("evaluation-smoke").read_text()


def test_without_a_source_jobs_install_nothing_and_fail(repository):
    workflows = scaffold(pipeline_here(), [], [HOSTED], None, set())
    workflows.write(force=False)
    assert "set SOURCE" in workflows.todo[0]
    step = load_yaml(SETUP).data["runs"]["steps"][1]
    done = subprocess.run(["bash", "-ec", step["run"]], env=step["env"], capture_output=True, text=True)
    assert (done.returncode, done.stdout[:19]) == (2, "::error::Set SOURCE")


@pytest.mark.parametrize(
    "options",
    [
        ("--install-from", "gatewright"),
        ("--install-from", "git+https://ana:hunter2@git.example/a/b"),
        ("--runs-on", "a'b"),
        ("--secret", "APP_KEY=hunter2"),
        ("absent.yaml",),
    ],
)
def test_bad_options_write_nothing(repository, options):
    ran = init(repository, *options)
    assert ran.code == 2
    assert "hunter2" not in ran.printed
    assert [path.name for path in Path().iterdir()] == [".git"]


PROJECT = '[project]\ndependencies = ["httpx>=0.27", "rich"]\n'


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"package.json": "{}", "package-lock.json": "{}"}, ["npm ci"]),
        ({"my app/package.json": "{}"}, ["my app", "npm install"]),
        ({"pyproject.toml": f"{PROJECT}[build-system]"}, ["pip install --editable ."]),
        ({"pyproject.toml": PROJECT}, ["httpx>=0.27", "rich"]),
        ({"pyproject.toml": "[tool.ruff]"}, []),
    ],
)
def test_jobs_install_what_the_project_declares(repository, files, commands):
    repository.commit(files)
    assert init(repository, "my app").code == 0
    stand_ins = f"""
        npm() {{ [[ $PWD != *app ]] || basename "$PWD"; echo npm "$@"; }}
        python() {{
            case $1$4 in -c) "{sys.executable}" "$@" ;; *requirement) cat "$5" ;; *) echo "${{@:2}}" ;; esac
        }}
    """
    script = stand_ins + load_yaml(SETUP).data["runs"]["steps"][2]["run"]
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == commands


def test_a_key_that_the_app_reads_itself_reaches_trusted_jobs(repository):
    assert "Actions secrets: APP_KEY" in init(repository, "--secret", "APP_KEY").printed
    assert "env.TRUSTED == 'true' && secrets.APP_KEY" in workflow("evaluation-smoke").read_text()
    assert "APP_KEY" not in workflow("evaluation-static").read_text()


def test_the_smoke_job_waits_for_stable_nights_unless_the_suite_has_chosen(repository):
    for chosen, waits in (({}, True), ({"fail_on_regression": True}, False)):
        repository.project.suite(candidate={"model": "openai/gpt-5.4-mini"}, **chosen)
        printed = init(repository, "--force").printed
        assert "evaluation-smoke required" in printed
        assert ("blocks no pull request" in printed) is waits
        assert ("when-stable" in workflow("evaluation-smoke").read_text()) is waits


def test_the_servers_that_tests_require_are_left_to_do(repository):
    unit = {"run": "true", "requires": {"tcp": ["localhost:5432"]}}
    repository.pipeline(services={"api": SERVICE | {"tests": {"unit": unit}}})
    assert "start what the tests require on localhost:5432" in init(repository).printed
