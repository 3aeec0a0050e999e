"""What a run planned and what has arrived, which is all that a decision reads."""

from collections.abc import Mapping
from copy import copy
from itertools import pairwise
from types import MappingProxyType
from typing import Any

from gatewright.core.answer import Effect
from gatewright.core.result import Problem
from gatewright.core.trial import BASELINE, CANDIDATE, Trial
from gatewright.policy.ledger import ArmPlan, Ledger
from gatewright.policy.problems import ProblemLog
from gatewright.policy.slice_index import SliceIndex


class Evidence:
    """Keeps numbers, never outputs. `interleaved` says that the arms ran side by side in this run."""

    def __init__(self, arms: Mapping[str, ArmPlan], *, repeats: int, interleaved: bool) -> None:
        self.ledgers = {name: Ledger(plan) for name, plan in arms.items()}
        self.interleaved = interleaved
        self.case_numbers: dict[str, int] = {}
        self.critical_cases: list[int] = []
        self.slices = SliceIndex()
        self._repeats = repeats

    @property
    def candidates(self) -> list[str]:
        return [name for name in self.ledgers if name != BASELINE]

    def of_candidate(self, name: str) -> "Evidence":
        """The same evidence, as if `name` had been the only candidate."""
        alone = copy(self)
        alone.ledgers = {BASELINE: self.ledgers[BASELINE]} if BASELINE in self.ledgers else {}
        alone.ledgers[CANDIDATE] = self.ledgers[name]
        return alone

    def plan(
        self,
        case_id: str,
        checks: tuple[str, ...],
        *,
        critical: bool = False,
        metadata: Mapping[str, Any] = MappingProxyType({}),
        repeats: Mapping[str, int] | None = None,
    ) -> None:
        """Expect this case's trials from every arm. Those that never arrive are missing evidence."""
        if case_id in self.case_numbers:
            raise ValueError(f"case {case_id!r} is already planned")
        case = self.case_numbers[case_id] = len(self.case_numbers)
        for arm, ledger in self.ledgers.items():
            # An arm with no trial of a case still owes one.
            ledger.plan_case(checks, (repeats.get(arm, self._repeats) if repeats else self._repeats) or 1)
        if critical:
            self.critical_cases.append(case)
        if metadata:
            self.slices.add(case, metadata)

    def add(self, trial: Trial) -> None:
        self.ledgers[trial.arm].add(self.case_numbers[trial.case_id], trial)

    def add_stray_effect(self, arm: str, effect: Effect) -> None:
        """A side effect that belongs to no trial, as from an app's background thread."""
        self.ledgers[arm].stray_effects.append(effect)

    def failures(self) -> list[Problem]:
        return [problem for arm, ledger in self.ledgers.items() for problem in ledger.failures.problems(arm)]

    def missing(self) -> list[Problem]:
        return [
            problem
            for arm, ledger in self.ledgers.items()
            for log in (ledger.missing, self._not_run(ledger))
            for problem in log.problems(arm)
        ]

    def _not_run(self, ledger: Ledger) -> ProblemLog:
        log = ProblemLog()
        if sum(ledger.arrived) < ledger.planned:
            cases = zip(self.case_numbers, pairwise(ledger.starts), ledger.arrived, strict=True)
            for case_id, (start, end), arrived in cases:
                if absent := end - start - arrived:
                    log.add("not_run", case_id, "planned, but the run ended first", absent)
        return log
