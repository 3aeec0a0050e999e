"""Steady streams, looked at after every ten records, with each rate right at its objective."""

import random
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from gatewright.monitor.drift import drift
from gatewright.monitor.figures import CHECK, RECORDS, Figures, Version
from gatewright.monitor.findings import answer
from gatewright.monitor.objectives import RATES, Window, objectives
from gatewright.monitor.watch import Reference
from gatewright.stats.descriptive import percentile
from gatewright.suite.monitor import MonitorSettings

WATCH = SimpleNamespace(
    settings=MonitorSettings(objectives={"accepted": 0.9}),
    checks={"cites": SimpleNamespace(gate=0.9)},
    judges={},
)
VERSIONS = [Version("small", "v1"), Version("large", "v1")]


def tally(draw, number, cites=0.9, slower=1, dearer=1):
    total = Figures()
    for _ in range(number):
        figures = Figures({RECORDS: 1})
        for name, default in RATES.items():
            figures.note(name, draw.random() < default.least)
        figures.note(CHECK + "cites", draw.random() < cites)
        figures.note_latency(slower * draw.lognormvariate(6, 0.6))
        figures.note_cost(dearer * draw.lognormvariate(-6, 0.8))
        total.add(figures)
    return total


def first_breaches(seed, **change):
    """Of 1,000 records, after 300 that are the reference and the days before."""
    draw = random.Random(seed)
    before = {version: tally(draw, 150) for version in VERSIONS}
    reference, earlier, steps = Reference(0, 300, list(before.items())), Figures.sum(before.values()), []
    whole = {version: Figures() for version in VERSIONS}
    for _ in range(100):
        steps.append({version: tally(draw, 5, **change) for version in VERSIONS})
        for version, figures in steps[-1].items():
            whole[version].add(figures)
        rolling = {version: Figures.sum(step[version] for step in steps[-10:]) for version in VERSIONS}
        windows = [Window("", each, Figures.sum(each.values()), earlier) for each in (rolling, whole)]
        findings = answer([*objectives(WATCH, windows, ()), *drift(WATCH, windows, reference)], 30)
        if breaches := {each.name for each in findings if each.standing == "breach"}:
            return breaches
    return set()


def test_at_most_5_of_100_steady_streams_alert():
    assert sum(bool(first_breaches(seed)) for seed in range(100)) <= 5


def test_real_changes_are_found():
    for seed in range(10):
        assert first_breaches(seed, cites=0.8) == {"cites"}
        assert first_breaches(seed, slower=3) == {"p95"}
        assert first_breaches(seed, dearer=3) == {"cost"}


@given(st.lists(st.floats(1, 1e7), min_size=1))
def test_the_p95_is_at_most_a_tenth_too_high(latencies):
    parts = [Figures() for _ in latencies]
    for figures, latency in zip(parts, latencies, strict=True):
        figures.note_latency(latency)
    assert 0.999 <= Figures.sum(parts).p95 / percentile(sorted(latencies), 95) <= 1.101
