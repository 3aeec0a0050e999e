import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatewright.core.load import Coverage, Routing, Statuses
from gatewright.core.result import Status
from gatewright.policy import Limit, Rules, load_comparison
from gatewright.policy.load.timeline import MAX_BUCKETS
from tests.support.loads import failed, load_record, ok, phase, routed

LENIENT = Rules(gates={"completion": Limit(0)})
P95 = {"latency_ms.p95": Limit(1000, "max")}


def decided(*phases, **options):
    return load_record(*phases, **options).result


def test_a_phase_has_its_own_figures():
    requests = [ok(ms, cost_usd=0.01) for ms in range(1, 97)]
    requests += [failed(), failed(), failed(9000, "timeout"), failed(1, "no_answer")]
    first, second = decided(phase("a", requests), phase("b", [ok(7, score=0.5, cost_usd=2)])).phases
    assert (first.requests, first.statuses) == (100, Statuses(96, 2, 1, 1))
    assert (first.latency_ms.p50, first.latency_ms.p95, first.latency_ms.p99) == (48, 92, 96)
    assert (first.first_byte_ms.p50, first.first_token_ms) == (24, None)
    assert (first.throughput, first.error_rate, first.timeout_rate, first.quality) == (9.6, 0.04, 0.01, 0.96)
    assert (first.cost_usd, second.cost_usd, second.quality) == (None, 2, 0.5)


def test_wrong_answers_fail_no_default_gate_but_failed_requests_do():
    assert decided(phase("a", [ok(score=0)] * 20)).exit_code == 0
    result = decided(phase("a", [ok()] * 18 + [failed()] * 2))
    assert (result.exit_code, result.verdict, [gate.name for gate in result.gates]) == (
        1,
        None,
        ["completion"],
    )


@pytest.mark.parametrize(
    ("gates", "code"), [({}, 1), ({"error_rate": Limit(0.5, "max")}, 0), ({"completion": Limit(0.5)}, 0)]
)
def test_a_long_phase_does_not_hide_the_failures_of_a_short_one(gates, code):
    result = decided(phase("short", [ok(), failed()] * 5, gates=gates), phase("long", [ok()] * 500))
    assert (result.exit_code, "completion gate of the phase short" in result.reasons[0]) == (code, code == 1)


def test_the_suites_gates_are_on_the_whole_run_and_a_phases_on_that_phase():
    result = decided(
        phase("calm", [ok()] * 99), phase("surge", [ok(5000)], gates=P95), rules=Rules(gates=P95)
    )
    assert [(gate.phase, gate.passed) for gate in result.gates[1:]] == [(None, True), ("surge", False)]
    assert "latency_ms.p95 gate of the phase surge" in result.reasons[0]


@pytest.mark.parametrize(
    ("name", "failure", "failures", "passed"),
    [
        ("latency_ms", failed(5000, "timeout"), 10, False),
        ("latency_ms", failed(5000, "timeout"), 5, True),
        ("latency_ms", failed(5000), 10, False),
        ("latency_ms", failed(500, "timeout"), 10, None),
        ("latency_ms", failed(5), 10, True),
        ("first_byte_ms", failed(5000, "timeout"), 10, None),
        ("first_byte_ms", failed(5000), 10, None),
        ("first_byte_ms", failed(5000, "timeout") | {"first_byte_ms": 20}, 10, True),
        ("first_byte_ms", failed(5000, "timeout") | {"first_byte_ms": 2000}, 10, False),
    ],
)
def test_a_time_gate_does_not_pass_because_the_slow_requests_failed(name, failure, failures, passed):
    requests = [ok()] * (100 - failures) + [failure] * failures
    result = decided(phase("a", requests, gates={f"{name}.p95": Limit(1000, "max")}), rules=LENIENT)
    assert (result.gates[-1].passed, result.exit_code) == (passed, {True: 0, False: 1, None: 3}[passed])
    assert result.phases[0].latency_ms.p99 == 100


def test_quick_failures_do_not_bring_a_percentile_down():
    assert decided(phase("a", [ok(2000)] + [failed(1)] * 99, gates=P95), rules=LENIENT).exit_code == 1


@pytest.mark.parametrize(
    ("name", "bound", "value"),
    [
        ("error_rate", "max", 0.2),
        ("timeout_rate", "max", 0.1),
        ("throughput", "min", 0.8),
        ("routing.exact", "min", 0.5),
        ("routing.contains", "min", 0.75),
        ("grades.bad", "max", 0.2),
    ],
)
def test_each_gate_turns_at_its_figure(name, bound, value):
    routes = [routed("a", "a")] * 4 + [routed("a", "a", "b")] * 2 + [routed("a")] * 2
    requests = [ok(**route, labels={"score": "bad" if at < 2 else "good"}) for at, route in enumerate(routes)]
    requests += [failed(), failed(50, "timeout")]
    for threshold, code in ((value, 0), (value + (0.01 if bound == "min" else -0.01), 1)):
        result = decided(phase("a", requests, gates={name: Limit(threshold, bound)}), rules=LENIENT)
        assert (result.gates[-1].value, result.exit_code) == (value, code)


def test_a_gate_with_nothing_to_measure_or_ungraded_requests_is_undecided():
    assert decided(phase("a", [ok()], gates={"routing.exact": Limit(0.5)})).exit_code == 3
    assert decided(phase("a", [ok(), ok(score=None)], checks={"score": 0.9})).exit_code == 3
    assert decided(phase("a", [ok(score=None)])).exit_code == 3


def test_a_critical_case_must_be_accepted_every_time():
    requests = [ok(case="vital"), ok(case="other", score=0), ok(case="vital")]
    assert decided(phase("a", requests), critical={"vital"}).exit_code == 0
    assert decided(phase("a", [*requests, ok(case="vital", score=0)]), critical={"vital"}).exit_code == 1


def test_a_bottleneck_comes_before_a_failed_gate():
    result = decided(phase("a", [ok(5000)], gates=P95, bottleneck="The generator fell behind."))
    assert (result.exit_code, result.reasons[0]) == (3, "The generator fell behind.")


@pytest.mark.parametrize(("requests", "said"), [(None, "did not run"), ([], "made no request")])
def test_an_idle_phase_is_no_pass(requests, said):
    result = decided(phase("a", [ok()]), phase("b", requests))
    assert (result.exit_code, result.reasons[0]) == (3, f"The phase b {said}.")
    assert (result.phases[1].throughput, result.phases[1].error_rate) == (None, None)


@pytest.mark.parametrize(("status", "code"), [(Status.INTERRUPTED, 130), (Status.BUDGET_EXHAUSTED, 3)])
def test_a_load_that_was_cut_short_is_no_pass(status, code):
    assert decided(phase("a", [ok()]), status=status).exit_code == code
    assert decided(phase("a", None), status=status).exit_code == code


def test_tools_have_figures_and_coverage():
    requests = [ok(10, **routed("a", "a")), ok(20, **routed("a", "a", "x", "x")), ok(30, **routed("b", "a"))]
    load = decided(phase("p", requests), app_tools=["a", "b", "c"]).load
    assert [(tool.name, tool.routing) for tool in load.by_expected_tool] == [
        ("a", Routing(2, 0.5, 1)),
        ("b", Routing(1, 0, 0)),
    ]
    assert [(tool.name, tool.requests) for tool in load.by_called_tool] == [("a", 3), ("x", 1)]
    assert load.coverage == Coverage(
        app_tools=["a", "b", "c"], not_expected=["c"], never_reached=["b", "c"], not_listed=["x"]
    )


def test_the_timeline_is_bounded_and_loses_no_request():
    requests = [failed(2000, "timeout") if at % 10 == 0 else ok(at) for at in range(5000)]
    timeline = decided(phase("a", requests)).load.timeline
    sums = np.sum([(each.sent, each.successes, each.failures, each.timeouts) for each in timeline], axis=0)
    assert (len(timeline), sums.tolist()) == (MAX_BUCKETS, [5000, 4500, 500, 500])
    assert (timeline[-1].sent, timeline[-1].latency_ms, timeline[-1].quality) == (0, None, None)
    assert timeline[-1].peak_in_flight > 0


@pytest.mark.parametrize(
    ("heavy", "finding", "said"),
    [
        ([ok()] * 300, "held", "is ruled out"),
        ([ok()] * 10, "unclear", "is not ruled out"),
        ([ok()] * 250 + [ok(score=0)] * 50, "fell", "answers themselves got worse"),
        ([ok()] * 250 + [failed()] * 50, "fell", "Without the failed requests no drop is proven"),
        ([failed()] * 50, "fell", "nothing to compare"),
        ([ok(score=0, case=f"hard{at}") for at in range(300)], "unclear", "share no graded case"),
        ([ok()] * 250 + [ok(score=None)] * 50, "unclear", "have no score"),
        ([ok(score=0, case="c0")] * 300, "unclear", "1 shared case"),
    ],
)
def test_quality_is_compared_on_shared_cases(heavy, finding, said):
    trend = decided(phase("heavy", heavy, level=50), phase("light", [ok()] * 300)).load.quality_trend
    assert (trend.finding, said in trend.statement) == (finding, True), trend.statement


@pytest.mark.parametrize(("other", "finding"), [({}, "unclear"), ({"kind": "rate", "level": 9}, "fell")])
def test_a_drop_is_put_down_to_load_only_where_the_load_rose(other, finding):
    result = decided(phase("a", [ok()] * 50), phase("b", [ok(score=0)] * 50, **other))
    assert result.load.quality_trend.finding == finding


@settings(max_examples=15, deadline=None)
@given(st.lists(st.sampled_from([ok(), ok(900, score=0.5), failed(), failed(3000, "timeout")])), st.randoms())
def test_the_order_of_arrival_changes_nothing(requests, random):
    phases = phase("a", requests, gates=P95), phase("b", requests[::-1], level=5)
    assert decided(*phases, shuffle=lambda trials: random.sample(trials, len(trials))) == decided(*phases)


def test_two_loads_are_set_side_by_side_by_phase():
    before = decided(phase("a", [ok(10)]), phase("gone", [ok()]))
    both, gone = load_comparison(before, decided(phase("a", [ok(20)])))
    assert (both.baseline.latency_ms.p50, both.candidate.latency_ms.p50) == (10, 20)
    assert (gone.name, gone.candidate) == ("gone", None)
