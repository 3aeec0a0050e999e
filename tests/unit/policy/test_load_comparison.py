import pytest

from gatewright.core.result import ExitCode, Verdict
from gatewright.policy import Limit
from tests.support.loads import compared, load_record, ok, phase

WEAK, STRONG = [ok(score=0), ok()] * 40, [ok()] * 80


def decision(before, after):
    return compared(load_record(before), load_record(after)).result


def test_better_answers_promote_and_worse_ones_reject():
    assert decision(phase("a", WEAK), phase("a", STRONG)).verdict is Verdict.PROMOTE
    assert decision(phase("a", STRONG), phase("a", WEAK)).verdict is Verdict.REJECT


def test_a_gain_under_another_load_does_not_promote():
    result = decision(phase("a", WEAK, level=50), phase("a", STRONG, level=5))
    assert (result.verdict, "different phases or paces" in result.reasons[0]) == (Verdict.HOLD, True)


def test_a_missed_gate_of_a_phase_outweighs_a_gain():
    gates = {"latency_ms.p95": Limit(500, "max")}
    result = decision(phase("a", WEAK, gates=gates), phase("a", [ok(900)] * 80, gates=gates))
    gate = result.gates[-1]
    assert (result.verdict, gate.baseline_value, gate.value) == (Verdict.REJECT, 100, 900)


@pytest.mark.parametrize("behind", [("It lagged.", None), (None, "It lagged.")])
def test_a_generator_that_fell_behind_on_either_side_leaves_no_verdict(behind):
    result = decision(phase("a", WEAK, bottleneck=behind[0]), phase("a", STRONG, bottleneck=behind[1]))
    assert (result.verdict, result.exit_code) == (None, ExitCode.INSUFFICIENT)
    assert "It lagged." in result.reasons[0]
