from xml.etree import ElementTree

import pytest

from gatewright.core.result import ExitCode
from gatewright.reports import write_artifacts
from tests.support.records import alone, gate, invalid_record, pair, record


def junit(run, out):
    write_artifacts(run, out)
    return ElementTree.parse(out / "junit.xml").getroot()


def faults(root):
    return {test.get("name"): test[0].tag for test in root.iter("testcase") if test[0].tag != "system-out"}


@pytest.mark.parametrize("passed", [True, False, None])
@pytest.mark.parametrize("exit_code", ExitCode)
def test_it_is_green_exactly_when_the_run_exits_0(tmp_path, exit_code, passed):
    root = junit(record([pair("a", 1, 0)], exit_code=exit_code, gates=[gate(passed=passed)]), tmp_path)
    assert bool(faults(root)) == (exit_code != 0)
    for totals in (root, root[0]):
        assert int(totals.get("tests")) == len(root.findall(".//testcase")) == 2
        assert int(totals.get("failures")) == len(root.findall(".//failure"))
        assert int(totals.get("errors")) == len(root.findall(".//error"))


def test_an_invalid_run_is_an_error_that_names_the_cause(tmp_path):
    root = junit(invalid_record(), tmp_path)
    assert faults(root) == {"verdict": "error"}
    assert "unknown key 'cheks'" in root.find(".//error").get("message")


def test_a_failed_gate_fails_and_an_undecided_one_errs(tmp_path):
    gates = [gate("fine"), gate("safe", 0.5, False), gate("unsure", 1.0, None, known=10)]
    root = junit(record([pair("a", 1, 0)], exit_code=ExitCode.REJECTED, gates=gates), tmp_path)
    assert faults(root) == {"verdict": "failure", "safe": "failure", "unsure": "error"}


def test_without_a_baseline_cases_fail_only_with_the_run(tmp_path):
    cases = [alone("good", 1), alone("bad", 0, notes={"correct": "expected 18"})]
    assert faults(junit(record(cases), tmp_path)) == {}
    root = junit(record(cases, exit_code=ExitCode.REJECTED), tmp_path)
    assert faults(root) == {"verdict": "failure", "bad": "failure"}
    assert root.find(".//testcase[@name='bad']/failure").get("message") == "correct: expected 18"
