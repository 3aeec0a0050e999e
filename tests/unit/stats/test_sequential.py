import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, norm

from gatewright.stats.sequential import chance_of_mean, conditional_power


@given(st.floats(1e-5, 0.999), st.floats(0.1, 0.9))
def test_conditional_power_agrees_with_scipy(p_value, done):
    expected = norm.cdf((norm.isf(p_value) - 2.174 * done**0.5) / (1 - done) ** 0.5)
    assert conditional_power(p_value, done, 0.01486) == pytest.approx(expected, abs=1e-3)


@given(st.integers(0, 200), st.floats(0.001, 0.999))
def test_the_chance_of_a_mean_is_never_below_the_binomial_tail(hits, rate):
    tail = binom.cdf(hits, 200, rate) if hits / 200 < rate else binom.sf(hits - 1, 200, rate)
    assert tail * (1 - 1e-9) - 1e-300 <= chance_of_mean(hits / 200, rate, 200) <= 40 * tail + 1e-250
