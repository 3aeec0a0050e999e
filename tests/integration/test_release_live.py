"""A release that requires live evidence. A Python target stands in for the browser."""

import pytest

from gatewright.core.errors import InputError
from gatewright.targets.python.target import PythonTarget


@pytest.fixture
def run_as(deployment, monkeypatch):
    """Afterwards the target is live again, as the release finds it."""
    deployment.project.write(
        "flow.py", "import os\n\ndef post(input):\n    return os.getenv('SAYS', input)\n"
    )
    deployment.project.suite(2, candidate={"python": "flow.py:post"})
    deployment.settings["require"] = [{"suite": "gatewright.yaml", "evidence": "live"}]
    deployment.commit("one")

    def run(kind, **options):
        monkeypatch.setattr(PythonTarget, "evidence", kind)
        result = deployment.project.run(**options).result
        monkeypatch.setattr(PythonTarget, "evidence", "live")
        return result

    return run


def refused(deployment):
    refusal = deployment.refusal(dry_run=True)
    assert refusal.exit_code == 3
    return str(refusal)


def test_no_weaker_evidence_will_do(deployment, run_as):
    for kind in (None, "fixture", "replay", "dry-run"):
        assert run_as(kind)["exit_code"] == 0
        assert "no live evidence" in refused(deployment)
    live = run_as("live")
    deployment.release()
    notes = deployment.journal["releases"][0]["notes"]
    assert live["run_id"] in notes and "evidence: live" in notes


def test_another_commit_does_not_count_even_if_rescored_at_this_one(deployment, run_as):
    live = run_as("live")
    deployment.commit("two")
    assert f"is live, at commit {live['git_sha'][:12]}" in refused(deployment)
    assert run_as("live", rescore=live["run_id"])["exit_code"] == 0
    assert "no live evidence" in refused(deployment)


def test_a_dirty_tree_does_not_count(deployment, run_as):
    scratch = deployment.project.write("patch.py", "")
    run_as("live")
    scratch.unlink()
    assert "with uncommitted changes" in refused(deployment)


def test_a_failed_live_run_rejects(deployment, run_as, monkeypatch):
    run_as("live")
    monkeypatch.setenv("SAYS", "wrong")
    run_as("live")
    assert deployment.refusal(dry_run=True).exit_code == 1


def test_a_suite_that_is_not_live_is_an_error(deployment):
    deployment.project.suite(candidate={"command": "cat"})
    deployment.settings["require"] = [{"suite": "gatewright.yaml", "evidence": "live"}]
    deployment.commit("one")
    with pytest.raises(InputError, match="mode: live"):
        deployment.release(dry_run=True)
