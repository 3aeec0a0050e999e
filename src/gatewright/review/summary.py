"""What the decisions add up to, and how well reviewers agree with each other."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean

from msgspec import Struct

from gatewright.core.result import Interval
from gatewright.review.desk import Entry
from gatewright.stats.agreement import Confusion, agreement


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


def summarise(entries: Iterable[Entry]) -> Summary:
    items, reviews = 0, []
    pairs: defaultdict[tuple[str, str], list[Confusion]] = defaultdict(list)
    for entry in entries:
        items += 1
        reviews += entry.reviews
        if len(entry.reviews) == 2:
            first, second = sorted(entry.reviews, key=lambda review: review.reviewer)
            cell = ("t" if first.approves == second.approves else "f") + ("p" if second.approves else "n")
            pairs[first.reviewer, second.reviewer].append(Confusion(**{cell: 1}))
    distances = [review.distance for review in reviews if review.edited is not None]
    scores = [review.rubric_score for review in reviews if review.rubric_score is not None]
    return Summary(
        items=items,
        actions=dict(Counter(review.action.value for review in reviews).most_common()),
        reasons=dict(Counter(review.reason for review in reviews if review.reason).most_common()),
        mean_edit_distance=fmean(distances) if distances else None,
        mean_rubric_score=fmean(scores) if scores else None,
        agreement=[_of_pair(names, cells) for names, cells in sorted(pairs.items())],
    )


def _of_pair(reviewers: tuple[str, str], cells: list[Confusion]) -> PairAgreement:
    found = agreement(cells)
    return PairAgreement(reviewers=reviewers, items=len(cells), agreed=found.accuracy, kappa=found.kappa)
