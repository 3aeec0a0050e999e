import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.experiment.conditions.blocking import stable_windows
from tests.support.github import EVENTS, job_variables
from tests.support.project import echo_cases
from tests.support.repository import git

APP = """
def good(question):
    return question

def worse(question):
    return question if int(question[1:]) % 2 else "wrong"
"""
SOON = {"fail_on_regression": "when-stable", "stable_after": {"windows": 2, "runs": 2}}


def suite(project, candidate, cases=60, **settings):
    project.write("app.py", APP)
    arms = {"baseline": {"python": "app.py:good"}, "candidate": {"python": f"app.py:{candidate}"}}
    return project.suite(cases, name="shop", **arms, **settings)


def test_a_regression_blocks_unless_told_otherwise_and_stays_a_reject(project):
    assert suite(project, "worse").run().code == 1
    ran = suite(project, "worse", fail_on_regression=False).run()
    assert (ran.code, ran.result["verdict"]) == (0, "REJECT")
    assert "does not fail the run: `fail_on_regression` is false" in ran.result["reasons"][1]
    assert project.cli("run", "--fail-on-regression", "true").code == 1


def test_a_gate_always_blocks(project):
    assert suite(project, "worse", fail_on_regression=False, gates={"accepted": 0.9}).run().code == 1


def test_an_early_reject_that_skipped_a_gates_cases_blocks(project):
    checks = ["equals", {"max_length": 99, "gate": True}]
    ran = suite(project, "worse", 400, fail_on_regression=False, checks=checks).run(early_stop=True)
    assert (ran.result["status"], ran.code) == ("STOPPED_EARLY", 1)


def test_promotion_is_never_softened(project):
    cases = [case | {"split": "test"} for case in echo_cases(80)]
    suite(project, "worse", cases, fail_on_regression=False)
    assert project.cli("dataset", "freeze", "cases.jsonl", out=False).code == 0
    ran = project.run(lane="promotion")
    assert (ran.code, ran.result["comparison"]["decided_by"]) == (1, "regression")


def test_when_stable_blocks_after_two_windows_and_from_then_on(project):
    codes = []
    for night in ("good", "good", "good", "worse", "good", "good", "worse"):
        suite(project, night, **SOON).run(lane="nightly")
        codes.append(suite(project, "worse", **SOON).run(lane="smoke").code)
    assert codes == [0, 0, 0, 0, 0, 1, 1]


def test_windows_outlive_the_checkout_and_an_unreadable_record_blocks(repository, tmp_path_factory):
    project, remote = repository.project, tmp_path_factory.mktemp("remote")
    git(remote, "init", "--bare")
    repository.git("remote", "add", "origin", remote)
    suite(project, "good").run(lane="nightly")
    assert not git(remote, "for-each-ref")
    suite(project, "good", **SOON).run(lane="nightly")
    repository.git("update-ref", "-d", git(remote, "for-each-ref", "--format=%(refname)"))
    ran = suite(project, "worse", **SOON).run()
    assert ran.code == 0
    assert "0 of 2 stable windows, and 1 of 2 nightly runs" in ran.result["reasons"][1]
    repository.git("remote", "set-url", "origin", remote / "gone")
    ran = project.run()
    assert ran.code == 1
    assert "cannot be read" in ran.result["reasons"][1]


@pytest.mark.parametrize("event", ["fork", "dependabot"])
def test_outsiders_are_refused_whatever_costs_money(project, serve, monkeypatch, event):
    server = serve()
    for name, value in job_variables(project.folder, *EVENTS[event]).items():
        monkeypatch.setenv(name, value)
    project.suite(3, candidate=server.model(), fail_on_regression=False)
    for lane in ("smoke", "nightly", "promotion", None):
        ran = project.run(lane=lane)
        assert (ran.code, ran.result["verdict"]) == (3, None)
        assert "nothing was evaluated" in ran.reason
    assert not server.seen
    assert project.run(lane="static").code == 0
    assert suite(project, "good").run().code == 0


@given(st.lists(st.booleans(), max_size=60), st.integers(1, 8))
def test_windows_are_the_whole_stretches_between_bad_nights(nights, length):
    stretches = "".join("+" if night else " " for night in nights).split(" ")
    expected = sum(len(each) // length for each in stretches), len(stretches[-1]) % length
    assert stable_windows(nights, length) == expected
