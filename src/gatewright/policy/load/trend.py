"""Whether quality fell as load rose. Phases often send different cases, so only shared ones can tell."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gatewright.core.figures import Difference
from gatewright.core.load import QualityStep, QualityTrend
from gatewright.core.numbers import confidence, count, points, setting
from gatewright.policy.ledger import Column
from gatewright.policy.load.evidence import LoadEvidence, PhasePlan
from gatewright.policy.rules import Rules, at_least
from gatewright.stats.paired import paired_draws
from gatewright.stats.weights import Floats, Resampling

# Between phases of different kinds, this many times the requests in flight is a higher load.
_HEAVIER = 1.25
_UNKNOWN = "Whether quality fell as load rose cannot be told"


@dataclass(frozen=True)
class _Means:
    """The mean quality of each of `cases`."""

    cases: NDArray[np.uint32]
    quality: Floats

    def minus(self, other: "_Means") -> Floats:
        _, own, others = np.intersect1d(self.cases, other.cases, assume_unique=True, return_indices=True)
        return np.round(self.quality[own] - other.quality[others], 12) + 0.0


@dataclass(frozen=True)
class _Phase:
    plan: PhasePlan
    in_flight: float
    scored_share: float
    requests: _Means
    answers: _Means

    def is_lighter_than(self, other: "_Phase") -> bool:
        if self.plan.kind == other.plan.kind:
            return self.plan.level < other.plan.level
        return self.in_flight * _HEAVIER <= other.in_flight


def quality_trend(evidence: LoadEvidence, rules: Rules) -> QualityTrend:
    phases = sorted(_phases(evidence), key=lambda phase: phase.in_flight)
    lighter = [(phase, [other for other in phases if other.is_lighter_than(phase)]) for phase in phases]
    # Of those that share the most cases, `max` takes the first: the lightest.
    pairs = [
        (max(others, key=lambda other: _shared(other, phase)), phase) for phase, others in lighter if others
    ]
    if not pairs:
        return _unclear("no two phases ran at different loads")
    if not (paired := [pair for pair in pairs if _shared(*pair)]):
        return _unclear("the lighter and the heavier phases share no graded case")
    steps = [_step(light, heavy, rules, rules.policy.level / len(paired)) for light, heavy in paired]
    if fell := [step for step in steps if any(each.high < 0 for each in _differences(step))]:
        worst = min(fell, key=lambda step: step.with_failures.delta)
        return QualityTrend(finding="fell", statement=_fell(worst), steps=steps)
    worst = min(steps, key=lambda step: step.with_failures.low)
    if gap := _gap(pairs, rules):
        return _unclear(f"{gap}. {_moved(worst)}", steps)
    if at_least(worst.with_failures.low, -rules.policy.tolerated_drop):
        held = f"a drop of more than {setting(rules.policy.tolerated_drop)} points is ruled out"
        statement = f"Quality held as load rose: {held}. {_moved(worst)}."
        return QualityTrend(finding="held", statement=statement, steps=steps)
    drop = points(-worst.with_failures.low, signed=False)
    return _unclear(f"no drop is proven, and one of {drop} points is not ruled out. {_moved(worst)}", steps)


def _phases(evidence: LoadEvidence) -> Iterator[_Phase]:
    ledger = evidence.overall
    quality, answered = (
        np.array(ledger.column(Column.QUALITY)),
        np.array(ledger.column(Column.COMPLETED)) == 1,
    )
    numbers, cases, in_flight = map(np.array, (evidence.phases, evidence.cases, evidence.in_flight))

    def means(rows: NDArray[np.bool_]) -> _Means:
        seen, places, repeats = np.unique(cases[rows], return_inverse=True, return_counts=True)
        return _Means(seen, np.bincount(places, quality[rows]) / repeats)

    for number, plan in enumerate(evidence.plans):
        if (own := numbers == number).any():
            scored = own & ~np.isnan(quality)
            share = float(scored.sum() / own.sum())
            yield _Phase(plan, float(in_flight[own].mean()), share, means(scored), means(scored & answered))


def _shared(light: _Phase, heavy: _Phase) -> int:
    return len(heavy.requests.minus(light.requests))


def _step(light: _Phase, heavy: _Phase, rules: Rules, level: float) -> QualityStep:
    resampling = Resampling(rules.seed, rules.policy.resamples_for(level))
    requests, answers = heavy.requests.minus(light.requests), heavy.answers.minus(light.answers)
    return QualityStep(
        lighter=light.plan.name,
        heavier=heavy.plan.name,
        cases=len(requests),
        with_failures=paired_draws(requests, resampling).interval(level),
        answered_cases=len(answers),
        answers_only=paired_draws(answers, resampling).interval(level) if len(answers) else None,
    )


def _gap(pairs: list[tuple[_Phase, _Phase]], rules: Rules) -> str | None:
    """What keeps good figures from showing that quality held."""
    for light, heavy in pairs:
        if not _shared(light, heavy):
            return f"{heavy.plan.name} shares no graded case with a lighter phase"
        for phase in (light, heavy):
            if not at_least(phase.scored_share, rules.policy.min_paired_share):
                return f"too many requests of {phase.plan.name} have no score"
    return None


def _differences(step: QualityStep) -> list[Difference]:
    return [step.with_failures, step.answers_only] if step.answers_only else [step.with_failures]


def _unclear(why: str, steps: list[QualityStep] | None = None) -> QualityTrend:
    return QualityTrend(finding="unclear", statement=f"{_UNKNOWN}: {why}.", steps=steps or [])


def _fell(step: QualityStep) -> str:
    answers = step.answers_only
    if answers is None:
        cause = "Without the failed requests there is nothing to compare"
    elif answers == step.with_failures:
        cause = "The answers themselves got worse"
    elif answers.high < 0:
        cause = f"The answers themselves got worse: without the failed requests, it moved {_by(answers)}"
    else:
        cause = f"Without the failed requests no drop is proven: it moved {_by(answers)}"
    return f"Quality fell as load rose. {_moved(step)}. {cause}."


def _moved(step: QualityStep) -> str:
    cases = count(step.cases, "shared case")
    return f"From {step.lighter} to {step.heavier} it moved {_by(step.with_failures)} on {cases}"


def _by(change: Difference) -> str:
    interval = f"{confidence(2 * change.level)} interval {points(change.low)} to {points(change.high)}"
    return f"{points(change.delta)} points ({interval})"
