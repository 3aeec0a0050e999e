"""The cases on which an arm's own repeats disagree."""

from collections.abc import Iterable, Sequence
from heapq import nsmallest
from itertools import pairwise
from math import fsum

from gatewright.core.result import Instability, UnstableCase
from gatewright.policy.ledger import Column, Ledger, known
from gatewright.policy.problems import MAX_LISTED_CASES

# Scores that are this close are one score, summed two ways.
TIE = 5e-13


def disagree(scores: Sequence[float]) -> bool:
    return len(scores) > 1 and max(scores) - min(scores) > TIE


def instability(ledger: Ledger, case_ids: Iterable[str]) -> Instability | None:
    """None if no case has two scores, since agreement was then not put to the test."""
    if ledger.planned == len(ledger.arrived):
        return None
    quality, repeated, unstable = ledger.column(Column.QUALITY), 0, []
    for case_id, (start, end) in zip(case_ids, pairwise(ledger.starts), strict=True):
        scores = known(quality[start:end])
        repeated += len(scores) > 1
        if disagree(scores):
            unstable.append(UnstableCase(case_id, tuple(sorted(scores))))
    most = nsmallest(MAX_LISTED_CASES, unstable, key=lambda case: (-_variance(case.scores), case.case_id))
    return Instability(count=len(unstable), repeated_cases=repeated, cases=most) if repeated else None


def _variance(scores: Sequence[float]) -> float:
    centre = fsum(scores) / len(scores)
    return round(fsum((score - centre) ** 2 for score in scores) / len(scores), 12)
