"""What the decisions add up to, and how well reviewers agree with each other."""

from collections import Counter, defaultdict
from statistics import fmean

from msgspec import Struct

from gatewright.core.result import Interval
from gatewright.core.review import Action
from gatewright.review.desk import Desk
from gatewright.stats.agreement import Confusion, agreement
from gatewright.store.reviews import decisions


class PairAgreement(Struct, kw_only=True):
    """On whether an answer could go out as it stood, over the items that both labelled."""

    reviewers: tuple[str, str]
    items: int
    agreed: Interval | None
    kappa: Interval | None


class Summary(Struct, kw_only=True):
    items: int
    actions: dict[str, int]
    reasons: dict[str, int]
    mean_edit_distance: float | None
    mean_rubric_score: float | None
    agreement: list[PairAgreement]


def summarise(desk: Desk) -> Summary:
    items, actions, reasons = 0, Counter[str](), Counter[str]()
    distances: list[float] = []
    scores: list[float] = []
    pairs: defaultdict[tuple[str, str], list[Confusion]] = defaultdict(list)
    for _, reviews in decisions(desk.database, desk.name):
        items += 1
        actions.update(review.action.value for review in reviews)
        reasons.update(review.reason for review in reviews if review.reason)
        distances += [review.distance for review in reviews if review.action is Action.APPROVE_EDITED]
        scores += [review.rubric_score for review in reviews if review.rubric_score is not None]
        if len(reviews) == 2:
            first, second = sorted(reviews, key=lambda review: review.reviewer)
            cell = ("t" if first.approves == second.approves else "f") + ("p" if second.approves else "n")
            pairs[first.reviewer, second.reviewer].append(Confusion(**{cell: 1}))
    return Summary(
        items=items,
        actions=dict(actions.most_common()),
        reasons=dict(reasons.most_common()),
        mean_edit_distance=fmean(distances) if distances else None,
        mean_rubric_score=fmean(scores) if scores else None,
        agreement=[_of_pair(names, cells) for names, cells in sorted(pairs.items())],
    )


def _of_pair(reviewers: tuple[str, str], cells: list[Confusion]) -> PairAgreement:
    found = agreement(cells)
    return PairAgreement(reviewers=reviewers, items=len(cells), agreed=found.accuracy, kappa=found.kappa)
