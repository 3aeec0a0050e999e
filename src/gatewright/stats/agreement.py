"""How well a judge's pass or fail agrees with people's. The unit is the case, with all its answers."""

from collections import Counter
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from gatewright.core.result import Interval
from gatewright.stats.descriptive import wilson

_RESAMPLES = 10_000
_TAIL = 0.025

# A numerator and a denominator from tp, fp, fn and tn, which are counts or arrays of weights.
_Ratio = Callable[[Any, Any, Any, Any], tuple[Any, Any]]


class Confusion(NamedTuple):
    """Positive is "pass", and people are taken to be right."""

    tp: int = 0
    fp: int = 0
    fn: int = 0
    tn: int = 0


class Agreement(Struct, frozen=True):
    """Each figure with its 95% interval, or None where the labels leave it undefined."""

    counts: Confusion
    cases: int
    accuracy: Interval | None
    precision: Interval | None
    tpr: Interval | None
    tnr: Interval | None
    f1: Interval | None
    kappa: Interval | None


def agreement(cases: Collection[Confusion]) -> Agreement:
    """From the counts of each case. The order of cases changes nothing."""
    counts = Confusion(*map(sum, zip(*cases, strict=True)))
    draws = _draws(cases)
    return Agreement(
        counts=counts,
        cases=len(cases),
        accuracy=_rate([(case.tp + case.tn, sum(case)) for case in cases]),
        precision=_rate([(case.tp, case.tp + case.fp) for case in cases]),
        tpr=_rate([(case.tp, case.tp + case.fn) for case in cases]),
        tnr=_rate([(case.tn, case.tn + case.fp) for case in cases]),
        f1=_bootstrapped(_f1, counts, draws),
        kappa=_bootstrapped(_kappa, counts, draws),
    )


def _f1(tp: Any, fp: Any, fn: Any, tn: Any) -> tuple[Any, Any]:
    return 2 * tp, 2 * tp + fp + fn


def _kappa(tp: Any, fp: Any, fn: Any, tn: Any) -> tuple[Any, Any]:
    """Cohen (1960). As one division of whole numbers, a kappa of exactly 0.6 is not rounded below it."""
    return 2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)


def _rate(cases: list[tuple[int, int]]) -> Interval | None:
    """Of all answers, with the Wilson interval of as many trials as there are cases."""
    counted = [(hits, answers) for hits, answers in cases if answers]
    if not counted:
        return None
    rate = sum(hits for hits, _ in counted) / sum(answers for _, answers in counted)
    interval = wilson(rate * len(counted), len(counted))
    return interval and Interval(rate, interval.low, interval.high)


def _draws(cases: Collection[Confusion]) -> Any:
    """A Bayesian bootstrap of the four counts, once for each cell that one unseen case could fall in."""
    random = np.random.default_rng(0)
    unseen = random.exponential(size=_RESAMPLES) * max(1.0, sum(map(sum, cases)) / max(1, len(cases)))
    seen = np.zeros((4, _RESAMPLES))
    for case, equals in sorted(Counter(cases).items()):
        seen += np.outer(case, random.gamma(equals, size=_RESAMPLES))
    return [seen + np.outer(cell, unseen) for cell in np.eye(4)]


def _bootstrapped(ratio: _Ratio, counts: Confusion, draws: Any) -> Interval | None:
    """The unseen case is the worst for the lower bound, and the best for the upper."""
    numerator, denominator = ratio(*counts)
    if not denominator:
        return None
    values = np.array([np.divide(*ratio(*draw)) for draw in draws])
    low, high = np.quantile(values.min(axis=0), _TAIL), np.quantile(values.max(axis=0), 1 - _TAIL)
    value = numerator / denominator
    return Interval(value, min(value, float(low)), max(value, min(1.0, float(high))))
