import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from gatewright.stats.descriptive import mean, percentiles, wilson
from gatewright.stats.holm import holm


def test_no_trials_give_no_figures():
    assert (wilson(0, 0), mean([]), percentiles([])) == (None, None, None)


@pytest.mark.parametrize(("hits", "trials"), [(0, 1), (1, 1), (0, 20), (19, 20), (20, 20), (742, 1319)])
def test_wilson_agrees_with_scipy(hits, trials):
    expected = binomtest(hits, trials).proportion_ci(method="wilson")
    interval = wilson(hits, trials)
    assert interval.value == hits / trials
    assert (interval.low, interval.high) == pytest.approx((expected.low, expected.high))
    assert 0 <= interval.low <= interval.value <= interval.high <= 1


@given(st.lists(st.floats(0, 1e6), min_size=1, max_size=200))
def test_percentiles_agree_with_numpy(values):
    found = percentiles(values)
    assert [found.p50, found.p95, found.p99] == list(
        np.percentile(values, [50, 95, 99], method="inverted_cdf")
    )


@pytest.mark.parametrize(
    ("p_values", "significant"),
    [
        ([], []),
        ([0.04, 0.01, 0.02], [True, True, True]),
        ([0.04, 0.01, 0.03], [False, True, False]),
        ([0.02, 0.02, 0.02], [False, False, False]),
    ],
)
def test_holm_steps_down_and_stops_at_the_first_miss(p_values, significant):
    assert holm(p_values, 0.05) == significant
