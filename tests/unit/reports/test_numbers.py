import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.core.figures import Difference
from gatewright.core.numbers import dollars, duration, percent, points, score
from gatewright.core.result import Margins
from gatewright.reports.axis import Axis


@pytest.mark.parametrize("write", [percent, points, dollars, duration, score])
def test_unknown_is_never_zero(write):
    assert write(None) == "unknown"
    assert "0" in write(0)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (percent(0.95, against=0.95), "95.0%"),
        (percent(0.9496, against=0.95), "94.96%"),
        (percent(0.99999), "99.999%"),
        (percent(0.00001), "0.001%"),
        (points(0.2153), "+21.5"),
        (points(0.04996, against=0.05), "+4.996"),
        (dollars(0), "$0.00"),
        (dollars(0.0000123), "$0.0000123"),
        (dollars(1234.5), "$1,234.50"),
        (duration(0.25), "0.25 ms"),
        (duration(412.3), "412 ms"),
        (duration(1500), "1.50 s"),
    ],
)
def test_rounding_keeps_what_matters(shown, expected):
    assert shown == expected


@given(st.lists(st.floats(-1, 1), min_size=3, max_size=3).map(sorted))
def test_an_axis_holds_the_interval_the_margins_and_zero(values):
    low, delta, high = values
    axis = Axis([Difference(delta, low, high)], Margins(-0.02, -0.02, 0.05))
    assert all(0 < float(axis.x(value).rstrip("%")) < 100 for value in (low, high, -0.02, 0.05))
    assert 0 in axis.ticks
    assert 3 <= len(axis.ticks) <= 9
