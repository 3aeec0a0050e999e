"""Sums up a trial's marks: its quality, and whether it is accepted."""

from collections.abc import Mapping

from gatewright.checks import Criterion, Score, Unscored
from gatewright.checks.checklist import counted_in_quality
from gatewright.core.trial import Trial

Criteria = dict[str, Criterion]
Marks = dict[str, Score | Unscored]


def enter_marks(trial: Trial, criteria: Criteria, marks: Mapping[str, Score | Unscored]) -> None:
    """Fill in a trial's scores, and what follows from them."""
    notes, labels = {}, {}
    for name, criterion in criteria.items():
        each = marks[name]
        score = trial.scores[name] = float(each.value) if isinstance(each, Score) else None
        # Even `threshold: 0` does not accept an answer that never came.
        trial.passed[name] = None if score is None else trial.status == "success" and criterion.passes(score)
        if each.note:
            notes[name] = each.note
        if isinstance(each, Score) and each.label:
            labels[name] = each.label
    trial.notes, trial.labels = notes or None, labels or None
    trial.quality = _weighted_mean(trial.scores, counted_in_quality(criteria))
    trial.accepted = _all_of(
        [trial.passed[name] for name, each in criteria.items() if not each.only_annotates]
    )
    if structure := [trial.passed[name] for name, each in criteria.items() if each.checks_structure]:
        # A call that failed is counted once, by completion.
        trial.valid_structure = _all_of(structure) if trial.status == "success" or trial.external else True


def _weighted_mean(scores: Mapping[str, float | None], criteria: Criteria) -> float | None:
    total = weights = 0.0
    for name, criterion in criteria.items():
        if criterion.weight:
            if (score := scores[name]) is None:
                return None
            total += score * criterion.weight
            weights += criterion.weight
    return total / weights if weights else None


def _all_of(passes: list[bool | None]) -> bool | None:
    return False if False in passes else None if None in passes else True
