"""One arm's evidence as numbers: a row for each planned trial, in which NaN is a missing value."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import filterfalse, pairwise
from math import fsum, isnan, nan
from struct import Struct
from typing import NamedTuple

from gatewright.core.answer import Barrier, Effect
from gatewright.core.basis import Basis
from gatewright.core.failure import Category
from gatewright.core.trial import BASELINE, Trial
from gatewright.policy.problems import ProblemLog


class Column(IntEnum):
    QUALITY = 0
    ACCEPTED = 1
    COMPLETED = 2
    COST = 3
    LATENCY = 4


_WIDTH = len(Column)
_ROW = Struct(f"{_WIDTH}d")
_BLANK_ROW = array("d", [nan] * _WIDTH)


def known(values: Iterable[float]) -> list[float]:
    return list(filterfalse(isnan, values))


def cut_off_baseline(trial: Trial) -> bool:
    """In production it would have gone on to answer, so a score of 0 would flatter the candidate."""
    return trial.error_category is Category.SIDE_EFFECT and trial.arm == BASELINE


@dataclass(frozen=True)
class ArmPlan:
    """`is_model` turns on the default telemetry and attribution gates."""

    label: str
    digest: str
    is_model: bool = False
    barrier: Barrier = "none"
    evidence: Basis | None = None

    @property
    def runs_flow(self) -> bool:
        return self.evidence is not None and self.evidence.kind != "fixture"


@dataclass(slots=True)
class CheckTally:
    scores: "array[float]" = field(default_factory=lambda: array("d"))
    passed: int = 0


class Grading(NamedTuple):
    """The checks of a trial, and the label that each judge among them gave. A failed trial has None."""

    checks: tuple[str, ...]
    labels: tuple[tuple[str, str], ...] | None


class Ledger:
    """Cases are numbered as they are planned. Case `i` has the rows from `starts[i]` to `starts[i + 1]`."""

    def __init__(self, plan: ArmPlan) -> None:
        self.plan = plan
        self.planned = self.completed = self.failed = self.with_usage = self.with_model = 0
        self.starts = array("q", [0])
        self.arrived: list[int] = []
        self.planned_by_checks: defaultdict[tuple[str, ...], int] = defaultdict(int)
        self.structure_by_checks: defaultdict[tuple[tuple[str, ...], bool], int] = defaultdict(int)
        self.checks: defaultdict[str, CheckTally] = defaultdict(CheckTally)
        self.gradings: Counter[Grading] = Counter()
        # Answers that people rated, by dimension and by whether it had full marks.
        self.ratings: Counter[tuple[str, bool]] = Counter()
        self.judge_costs = array("d")
        self.first_byte_ms, self.first_token_ms = array("d"), array("d")
        # What an external failure cost is spent, but says nothing of what an answer costs.
        self.outage_costs = array("d")
        self.failures, self.missing = ProblemLog(), ProblemLog()
        self.blocked, self.blocked_trials = ProblemLog(), 0
        self.stray_effects: list[Effect] = []
        self._rows = array("d")

    @property
    def side_effects(self) -> int:
        """Trials in which one was blocked, and those blocked outside any trial."""
        return self.blocked_trials + sum(effect.blocked for effect in self.stray_effects)

    def plan_case(self, checks: tuple[str, ...], repeats: int) -> None:
        self.planned += repeats
        self.starts.append(self.planned)
        self.arrived.append(0)
        self.planned_by_checks[checks] += repeats
        self._rows += _BLANK_ROW if repeats == 1 else _BLANK_ROW * repeats

    def add(self, case: int, trial: Trial) -> None:
        row = self.starts[case] + self.arrived[case]
        if row == self.starts[case + 1]:
            raise ValueError(f"case {trial.case_id!r} has more {trial.arm} trials than were planned")
        self.arrived[case] += 1
        cost = nan if trial.cost_usd is None else trial.cost_usd
        for attempt in trial.judge_attempts:
            self.judge_costs.append(nan if attempt.cost_usd is None else attempt.cost_usd)
        if trial.effects:
            self._add_effects(trial)
        if trial.external or cut_off_baseline(trial):
            self.outage_costs.append(cost)
            self.missing.add(str(trial.error_category or trial.status), trial.case_id, trial.error or "")
            return
        if trial.valid_structure is not None:
            self.structure_by_checks[tuple(trial.scores), trial.valid_structure] += 1
        if trial.status == "success":
            self._add_answer(trial)
            quality = nan if trial.quality is None else trial.quality
            accepted = nan if trial.accepted is None else trial.accepted
            latency = nan if trial.latency_ms is None else trial.latency_ms
            _ROW.pack_into(self._rows, row * _ROW.size, quality, accepted, 1.0, cost, latency)
        else:
            self._add_failure(trial)
            _ROW.pack_into(self._rows, row * _ROW.size, 0.0, 0.0, 0.0, cost, nan)

    def _add_effects(self, trial: Trial) -> None:
        blocked = {effect.name: effect.detail for effect in reversed(trial.effects) if effect.blocked}
        self.blocked_trials += bool(blocked)
        for name, detail in blocked.items():
            self.blocked.add(name, trial.case_id, detail)

    def _add_answer(self, trial: Trial) -> None:
        self.completed += 1
        if trial.usage is not None:
            self.with_usage += 1
        if trial.served_model is not None:
            self.with_model += 1
        if trial.first_byte_ms is not None:
            self.first_byte_ms.append(trial.first_byte_ms)
        if trial.first_token_ms is not None:
            self.first_token_ms.append(trial.first_token_ms)
        if trial.labels:
            self.gradings[Grading(tuple(trial.scores), tuple(trial.labels.items()))] += 1
        if trial.ratings:
            self.ratings.update((name, rating == 1) for name, rating in trial.ratings.items())
        self._add_scores(trial)

    def _add_scores(self, trial: Trial) -> None:
        unscored = None
        for name, score in trial.scores.items():
            if score is None:
                unscored = unscored or name
                continue
            tally = self.checks[name]
            tally.scores.append(score)
            if trial.passed[name]:
                tally.passed += 1
        if unscored is not None:
            note = (trial.notes or {}).get(unscored, "the check gave no score")
            self.missing.add("unscored", trial.case_id, f"{unscored}: {note}")

    def _add_failure(self, trial: Trial) -> None:
        self.failed += 1
        self.gradings[Grading(tuple(trial.scores), None)] += 1
        self.failures.add(str(trial.error_category or trial.status), trial.case_id, trial.error or "")
        for name in trial.scores:
            self.checks[name].scores.append(0.0)

    def column(self, column: Column) -> Sequence[float]:
        return self._rows[column::_WIDTH]

    def by_case(self, column: Column, fill: float = nan, *, completed_only: bool = False) -> Sequence[float]:
        """Each case's mean over its repeats. Missing values count as `fill`, or else are left out."""
        values = self.column(column)
        if not isnan(fill):
            values = [fill if isnan(value) else value for value in values]
        if completed_only:
            completed = self.column(Column.COMPLETED)
            values = [value if done == 1 else nan for value, done in zip(values, completed, strict=True)]
        if self.planned == len(self.arrived):
            return values
        cases = (known(values[start:end]) for start, end in pairwise(self.starts))
        return [fsum(repeats) / len(repeats) if repeats else nan for repeats in cases]

    def has_gaps(self) -> bool:
        return isnan(sum(self.column(Column.QUALITY)) + sum(self.column(Column.ACCEPTED)))

    def planned_with(self, checks: frozenset[str]) -> int:
        """The planned trials to which any of `checks` applies."""
        return sum(count for names, count in self.planned_by_checks.items() if not checks.isdisjoint(names))
