"""Places differences along a drawing whose width only the browser knows."""

from collections.abc import Iterable
from math import ceil, floor

from gatewright.core.figures import Difference
from gatewright.core.result import Margins

_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
_MAX_TICKS = 8


class Axis:
    def __init__(self, differences: Iterable[Difference], margins: Margins | None = None) -> None:
        """Shows 0 and every interval; and `margins`, with room for a label outside each."""
        ends = [
            -0.005,
            0.005,
            *(end for difference in differences for end in (difference.low, difference.high)),
        ]
        marks = [margins.reject_below, margins.no_worse_above, margins.promote_above] if margins else []
        span = max(ends + marks) - min(ends + marks)
        self.low = min([min(ends) - 0.08 * span, *(mark - 0.4 * span for mark in marks)])
        self.high = max([max(ends) + 0.08 * span, *(mark + 0.4 * span for mark in marks)])

    def x(self, value: float) -> str:
        return self.width(self.low, value)

    def width(self, start: float, end: float) -> str:
        return f"{(end - start) / (self.high - self.low):.2%}"

    @property
    def ticks(self) -> list[float]:
        """Round values that a difference can take, clear of the edges."""
        span = self.high - self.low
        step = next((step for step in _STEPS if span / step <= _MAX_TICKS), 1)
        low, high = max(self.low + 0.03 * span, -1), min(self.high - 0.03 * span, 1)
        return [index * step for index in range(ceil(low / step), floor(high / step) + 1)]
