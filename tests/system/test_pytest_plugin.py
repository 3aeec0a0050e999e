"""The plugin in a real pytest, in a project of its own."""

import os
import subprocess
import sys

import pytest

from gatewright.pytest_plugin.lanes import FULL, LANES
from gatewright.suite import lanes as engine

APP = """
    from pathlib import Path

    def answer(question):
        Path(__file__).with_name("called").touch()
        return question
"""
EVALUATIONS = """
    import asyncio
    import pytest
    from gatewright import ExternalError

    pytestmark = pytest.mark.gatewright_smoke
    CASES = [{"id": "greeting", "input": "hi", "expected": "hi"}]

    def down(question):
        raise ExternalError("the index is down")

    def test_good(gatewright_lane):
        assert gatewright_lane.evaluate(CASES, lambda q: q, checks=["equals"]).lane == "smoke"

    def test_async(gatewright_lane):
        asyncio.run(gatewright_lane.evaluate_async(CASES, lambda q: q, checks=["equals"]))

    def test_wrong(gatewright_lane):
        gatewright_lane.evaluate(CASES, lambda q: "bye", checks=["equals"])

    def test_invalid(gatewright_lane):
        gatewright_lane.evaluate(CASES, lambda q: q, checks=["equal"])

    def test_outage(gatewright_lane):
        gatewright_lane.evaluate(CASES, down, checks=["equals"], retries=0)

    def test_idle(gatewright_lane):
        pass

    def test_other_lane(gatewright_lane):
        gatewright_lane.evaluate(CASES, lambda q: q, checks=["equals"], lane="promotion")

    @pytest.mark.gatewright_promotion
    def test_dearer():
        raise SystemExit
"""


def run(*arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    command = [sys.executable, "-m", "pytest", "-q", "-rA", "-p", "no:schemathesis", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=180)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture
def shop(project):
    project.suite(2, candidate={"python": "app.py:answer"}).write("app.py", APP)
    project.write("pytest.ini", "[pytest]\ntestpaths = tests\ngatewright_suites = gatewright.yaml\n")
    project.write("tests/test_plain.py", "def test_plain(): pass")
    return project


def test_it_knows_every_lane():
    assert set(LANES) == {name or FULL for name in engine.LANES}


def test_a_project_that_does_not_use_it_sees_and_loads_nothing(project):
    project.write("gatewright.yaml", "not: [valid")
    project.write(
        "test_own.py",
        """
        import sys

        def test_light(request):
            ours = {name.split(".")[1] for name in sys.modules if name.startswith("gatewright.")}
            assert (ours, request.node.user_properties) == ({"pytest_plugin"}, [])
        """,
    )
    code, printed = run()
    assert (code, "gatewright" in printed) == (0, False), printed
    assert "1 passed in" in printed
    assert not (project.folder / ".gatewright").exists()


def test_only_the_static_lane_runs_unasked(shop):
    code, printed = run()
    assert code == 0, printed
    assert "2 passed, 4 skipped" in printed
    assert "  VALID  " in printed
    assert "NOT RUN  smoke (1), nightly (1), promotion (1), full (1)." in printed
    assert not (shop.folder / "called").exists()


def test_a_lane_that_is_asked_for_runs_once(shop):
    shop.write("pytest.ini", "[pytest]\ngatewright_suites = **/gatewright.yaml\n")
    code, printed = run("--gatewright-lane=smoke", "--junitxml=junit.xml", "--keep-duplicates")
    assert code == 0, printed
    assert "3 passed, 3 skipped" in printed
    assert "gatewright.yaml::smoke\n  PASS  " in printed
    assert (shop.folder / "called").exists()
    assert 'name="gatewright.outcome" value="PASS' in (shop.folder / "junit.xml").read_text()


@pytest.mark.parametrize(
    "arguments", [("-m", "gatewright_smoke", "--strict-markers", "-n2"), ("tests", "--gatewright-lane=smoke")]
)
def test_what_did_not_run_is_no_success(shop, arguments):
    code, printed = run(*arguments)
    assert (code, "NOT RUN" in printed) == (5, True), printed


def test_a_listed_suite_that_is_gone(shop):
    (shop.folder / "gatewright.yaml").unlink()
    code, printed = run()
    assert (code, "matches 'gatewright.yaml'" in printed) == (4, True), printed


def test_an_invalid_suite_named_on_the_command_line(project):
    project.suite(1, candidate={"python": "app.py:answer"}, repeets=2)
    code, printed = run("gatewright.yaml")
    assert code == 1
    assert "INVALID  gatewright.yaml:" in printed
    assert "Did you mean 'repeats'?" in printed


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_evaluations_pass_only_on_exit_0(project, workers):
    project.write("test_app.py", EVALUATIONS)
    code, printed = run("--gatewright-lane=smoke", workers)
    assert code == 1
    assert "5 failed, 2 passed, 1 skipped" in printed, printed
    for name, word in {
        "good": "PASS",
        "wrong": "FAIL",
        "invalid": "INVALID",
        "outage": "INSUFFICIENT",
    }.items():
        assert f"\ntest_app.py::test_{name}\n  {word}" in printed
    for reason in ("greeting", "the index is down", "nothing was evaluated", "comes from its marker"):
        assert reason in printed
    assert "NOT RUN  promotion (1)" in printed


def test_the_fixture_in_several_lanes_and_in_none(shop):
    shop.write(
        "tests/test_lanes.py",
        """
        import pytest

        @pytest.mark.gatewright_smoke
        @pytest.mark.gatewright_nightly
        def test_both(gatewright_lane):
            assert gatewright_lane.run("../gatewright.yaml").lane == "nightly"

        def test_unmarked(gatewright_lane):
            raise SystemExit
        """,
    )
    code, printed = run("tests/test_lanes.py", "--gatewright-lane=nightly")
    assert code == 0, printed
    assert "PASSED tests/test_lanes.py::test_both[nightly]" in printed
    assert "NOT RUN  smoke (1), full (1)." in printed
