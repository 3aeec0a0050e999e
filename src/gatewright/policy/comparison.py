"""Candidate against baseline. Importing this loads NumPy, so only a run with a baseline does."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from heapq import nsmallest

import numpy as np

from gatewright.core.result import Arm, CaseChange, Comparison, Margins, Route
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.policy.evidence import Evidence
from gatewright.policy.outlook import Outlook, outlook
from gatewright.policy.pairs import Pairs, View
from gatewright.policy.problems import MAX_LISTED_CASES
from gatewright.policy.routes import RouteName, is_regression, open_routes, try_route
from gatewright.policy.rules import Rules, at_least
from gatewright.policy.slices import slices
from gatewright.stats.weights import Resampling


class Contest:
    """`summary` is for the result. `undone_by` is the view in which a route that seemed proven was not."""

    def __init__(self, evidence: Evidence, arms: Mapping[str, Arm], rules: Rules) -> None:
        self._evidence, self._policy = evidence, rules.policy
        self._baseline, self._candidate = arms[BASELINE], arms[CANDIDATE]
        self._resampling = Resampling(rules.seed, rules.policy.resamples)
        self._pairs = self._view(View.AS_SCORED)
        self._has_gaps = any(evidence.ledgers[arm].has_gaps() for arm in (BASELINE, CANDIDATE))
        self.undone_by: View | None = None
        self.summary = self._summarise()

    def regressed(self) -> bool:
        return is_regression(self._pairs, self._policy)

    def regressed_whatever_is_missing(self) -> bool:
        pairs = self._view(View.MISSING_FOR_CANDIDATE) if self._has_gaps else self._pairs
        return is_regression(pairs, self._policy)

    def missing_could_hide_regression(self) -> bool:
        return self._has_gaps and is_regression(self._view(View.MISSING_AGAINST_CANDIDATE), self._policy)

    def outlook(self) -> Outlook | None:
        return None if self.undone_by else outlook(self._pairs.quality, self.summary.routes, self._policy)

    def _view(self, view: View) -> Pairs:
        ledgers = self._evidence.ledgers
        return Pairs(ledgers[BASELINE], ledgers[CANDIDATE], view, self._resampling)

    def _summarise(self) -> Comparison:
        pairs, policy = self._pairs, self._policy
        return Comparison(
            paired_cases=pairs.count,
            planned_cases=len(pairs.differences),
            quality=pairs.quality.interval(policy.level) if pairs.count else None,
            wins=int((pairs.differences > 0).sum()),
            losses=int((pairs.differences < 0).sum()),
            ties=int((pairs.differences == 0).sum()),
            margins=Margins(-policy.reject_drop, -policy.tolerated_drop, policy.promote_gain),
            routes=list(self._routes()) if pairs.count else [],
            worse=self._worse(),
            slices=slices(self._evidence.slices, pairs, policy.level),
        )

    def _routes(self) -> Iterator[Route]:
        names = open_routes(self._baseline, self._candidate, self._evidence.interleaved, self._policy)
        return (self._route(name, len(names)) for name in names)

    def _route(self, name: RouteName, open_count: int) -> Route:
        """A route is proven only if it also is in each stricter view. One that undoes it gives its bound."""
        route = try_route(name, self._pairs, open_count, self._policy)
        for pairs in self._stricter_views if route.proven else ():
            stricter = try_route(name, pairs, open_count, self._policy) if pairs.count else None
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
        return [self._view(view) for view in views]

    def _worse(self) -> list[CaseChange]:
        pairs, case_ids = self._pairs, list(self._evidence.case_numbers)
        lost = np.flatnonzero(pairs.differences < 0).tolist()
        drops = zip(pairs.differences[lost].tolist(), map(case_ids.__getitem__, lost), lost, strict=True)
        return [
            CaseChange(case_id, float(pairs.before[case]), float(pairs.after[case]))
            for _, case_id, case in nsmallest(MAX_LISTED_CASES, drops)
        ]
