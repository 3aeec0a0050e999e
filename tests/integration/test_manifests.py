import sys

import pytest

from tests.support.project import echo_cases

APP = "import helper\ndef answer(text):\n    from lib import lazy\n    return text\n"
CANDIDATE = {"python": "app.py:answer", "files": ["prompts/*.md"], "version": "${VERSION:-1}"}


@pytest.fixture
def app(project):
    for name in ("helper.py", "lib/lazy.py", "unrelated.py", "prompts/a.md"):
        project.write(name, "# first\n")
    project.write("app.py", APP)
    return project.suite(3, candidate=CANDIDATE)


def test_digests_ignore_the_order_of_keys_and_cases(app):
    first = app.run()
    cases = [dict(reversed(case.items())) for case in reversed(echo_cases(3))]
    app.write("unrelated.py", "# second\n")
    second = app.suite(cases, candidate=dict(reversed(CANDIDATE.items())), concurrency=2).run()
    assert second.manifest["digest"] == first.manifest["digest"]
    assert second.result["rerun_of"] == first.result["run_id"]
    assert f"{first.result['run_id']} ended as PASS" in (second.out / "report.md").read_text()


@pytest.mark.parametrize("file", ["app.py", "helper.py", "lib/lazy.py", "prompts/a.md"])
def test_changed_code_is_another_candidate(app, file):
    first = app.run()
    app.write(file, APP + "# second\n")
    second = app.run()
    assert second.result["arms"]["candidate"]["digest"] != first.result["arms"]["candidate"]["digest"]
    assert second.result["rerun_of"] is None


@pytest.mark.parametrize(
    "change",
    [{"cases": 4}, {"checks": ["contains"]}, {"repeats": 2}, {"seed": 1}, {"gates": {"accepted": 0.5}}],
)
def test_the_manifest_changes_with_what_matters(app, change):
    first = app.run().manifest["digest"]
    assert app.suite(**{"cases": 3, "candidate": CANDIDATE} | change).run().manifest["digest"] != first


def test_a_variable_is_kept_unexpanded_and_its_value_counts(app, monkeypatch):
    first = app.run().manifest["arms"]["candidate"]
    monkeypatch.setenv("VERSION", "2")
    second = app.run().manifest["arms"]["candidate"]
    assert second["settings"] == first["settings"] == CANDIDATE
    assert second["digest"] != first["digest"]


def test_a_rotated_key_is_the_same_candidate(project, serve, monkeypatch):
    project.suite(candidate=serve().model(params={"user": "${APP_TOKEN}"}))
    digests = set()
    for token in ("first-token", "second-token"):
        monkeypatch.setenv("APP_TOKEN", token)
        digests.add(project.run().manifest["digest"])
    assert len(digests) == 1


def test_versions_count_as_typed(app):
    suite = "dataset: cases.jsonl\nchecks: [equals]\ncandidate:\n python: app.py:answer\n version: "
    digests = set()
    for version in ("1.1", "1.10"):
        app.write("gatewright.yaml", suite + version)
        digests.add(app.run().manifest["digest"])
    assert len(digests) == 2


def test_what_a_python_command_imports_counts(project):
    project.write("bot.py", "import words\nprint(words.TEXT)")
    project.suite(candidate={"command": [sys.executable, "-m", "bot"]})
    project.write("words.py", "TEXT = 'q0'")
    assert project.run().code == 0
    project.write("words.py", "TEXT = 'changed'")
    assert "the targets changed" in project.run(resume="last").reason
