"""Candidate against baseline. Importing this loads NumPy, so only a run with a baseline does."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from heapq import nsmallest

import numpy as np

from gatewright.core.result import Arm, CaseChange, Comparison, Margins, Route
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.policy.evidence import Evidence
from gatewright.policy.looks import Levels
from gatewright.policy.outlook import Outlook, outlook
from gatewright.policy.pairs import Pairs, View
from gatewright.policy.problems import MAX_LISTED_CASES
from gatewright.policy.routes import RouteName, is_regression, open_routes, try_route
from gatewright.policy.rules import Rules, at_least
from gatewright.policy.slices import slices
from gatewright.stats.weights import Resampling


class Contest:
    """`summary` is for the result. `undone_by` is the view in which a route that seemed proven was not.

    Unless asked for `in_full`, it leaves out what only explains a verdict: slices, cases and the outlook.
    """

    def __init__(
        self, evidence: Evidence, arms: Mapping[str, Arm], rules: Rules, levels: Levels, *, in_full: bool
    ) -> None:
        self._evidence, self._policy = evidence, rules.policy
        self._baseline, self._candidate = arms[BASELINE], arms[CANDIDATE]
        self._levels, self._in_full = levels, in_full
        self._open = open_routes(self._baseline, self._candidate, evidence.interleaved, rules.policy)
        self._resampling = Resampling(
            rules.seed, rules.policy.resamples_for(levels.each_look / len(self._open))
        )
        self._pairs = self._view(View.AS_SCORED)
        # Critical cases run first, so a part of the run holds more than its share of them.
        self._skewed = bool(levels.unrun_cases and evidence.critical_cases)
        self._drawn = self._view(View.NOT_CRITICAL) if self._skewed else self._pairs
        self._has_gaps = any(evidence.ledgers[arm].has_gaps() for arm in (BASELINE, CANDIDATE))
        self.undone_by: View | None = None
        self.summary = self._summarise()

    def regressed(self) -> bool:
        return self._is_regression(self._pairs) and self._is_regression(self._drawn)

    def regressed_whatever_is_missing(self) -> bool:
        pairs = self._view(View.MISSING_FOR_CANDIDATE) if self._has_gaps else self._pairs
        return self._is_regression(pairs)

    def missing_could_hide_regression(self) -> bool:
        return self._has_gaps and self._is_regression(self._view(View.MISSING_AGAINST_CANDIDATE))

    def outlook(self) -> Outlook | None:
        if self.undone_by or not self._in_full:
            return None
        return outlook(self._pairs.quality, self.summary.routes, self._policy, self._levels)

    def smallest_p_value(self) -> float:
        """Of the two tests that every look makes: for a drop, and for the gain that promotes."""
        draws = [pairs.quality for pairs in (self._pairs, self._drawn) if pairs.count]
        return min(min(each.p_below(0), each.p_above(self._policy.promote_gain)) for each in draws)

    def _is_regression(self, pairs: Pairs) -> bool:
        return is_regression(pairs, self._policy, self._levels.each_look)

    def _view(self, view: View) -> Pairs:
        ledgers = self._evidence.ledgers
        left_out = self._evidence.critical_cases if view is View.NOT_CRITICAL else ()
        return Pairs(ledgers[BASELINE], ledgers[CANDIDATE], view, self._resampling, left_out)

    def _summarise(self) -> Comparison:
        pairs, policy = self._pairs, self._policy
        usual = replace(self._resampling, resamples=policy.resamples)
        return Comparison(
            paired_cases=pairs.count,
            planned_cases=len(pairs.differences),
            quality=pairs.quality.interval(self._levels.each_look) if pairs.count else None,
            wins=int((pairs.differences > 0).sum()),
            losses=int((pairs.differences < 0).sum()),
            ties=int((pairs.differences == 0).sum()),
            margins=Margins(-policy.reject_drop, -policy.tolerated_drop, policy.promote_gain),
            routes=list(map(self._route, self._open)) if pairs.count else [],
            worse=self._worse() if self._in_full else [],
            slices=slices(self._evidence.slices, pairs, self._levels.once, usual) if self._in_full else [],
        )

    def _route(self, name: RouteName) -> Route:
        """A route is proven only if it also is in each stricter view. One that undoes it gives its bound."""
        route = try_route(name, self._pairs, len(self._open), self._policy, self._levels)
        for pairs in self._stricter_views if route.proven else ():
            stricter = (
                try_route(name, pairs, len(self._open), self._policy, self._levels) if pairs.count else None
            )
            if not (stricter and stricter.proven):
                route.proven, route.bound = False, stricter.bound if stricter else None
                self.undone_by = self.undone_by or pairs.view
                break
        return route

    @cached_property
    def _stricter_views(self) -> list[Pairs]:
        views = [View.MISSING_AGAINST_CANDIDATE] if self._has_gaps else []
        completion = self._baseline.completed / self._baseline.planned
        if not at_least(completion, self._policy.sound_baseline_completion):
            views.append(View.BASELINE_COMPLETED)
        return [self._view(view) for view in views] + ([self._drawn] if self._skewed else [])

    def _worse(self) -> list[CaseChange]:
        pairs, case_ids = self._pairs, list(self._evidence.case_numbers)
        lost = np.flatnonzero(pairs.differences < 0).tolist()
        drops = zip(pairs.differences[lost].tolist(), map(case_ids.__getitem__, lost), lost, strict=True)
        return [
            CaseChange(case_id, float(pairs.before[case]), float(pairs.after[case]))
            for _, case_id, case in nsmallest(MAX_LISTED_CASES, drops)
        ]
