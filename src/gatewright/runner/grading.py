"""Scores an answer on a case's checks, and sums the scores up."""

import asyncio
from collections.abc import Awaitable, Mapping

from gatewright.checks import Criterion, Score, Unscored
from gatewright.checks.checklist import counted_in_quality
from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.core.trial import Trial

Criteria = dict[str, Criterion]
Marks = dict[str, Score | Unscored]


async def mark(criterion: Criterion, answer: Answer, case: Case, timeout: float) -> Score | Unscored:
    try:
        if isinstance(focused := criterion.focus(answer), Score):
            return focused
        result = criterion.check.score(focused, case)
        if not isinstance(result, Score) and isinstance(result, Awaitable):
            async with asyncio.timeout(timeout):
                result = await result
        return criterion.settle(result)
    except TimeoutError:
        return Unscored("the check ran out of time")
    except Exception as error:  # a broken check is missing evidence, not the end of the run
        return Unscored(f"the check crashed: {type(error).__name__}: {error}")


def enter_marks(trial: Trial, criteria: Criteria, marks: Mapping[str, Score | Unscored]) -> None:
    """Fill in a trial's scores, and what follows from them."""
    notes = {}
    for name, criterion in criteria.items():
        each = marks[name]
        score = trial.scores[name] = float(each.value) if isinstance(each, Score) else None
        # Even `threshold: 0` does not accept an answer that never came.
        trial.passed[name] = None if score is None else trial.status == "success" and criterion.passes(score)
        if each.note:
            notes[name] = each.note
    trial.notes = notes or None
    trial.quality = _weighted_mean(trial.scores, counted_in_quality(criteria))
    trial.accepted = _all_of(list(trial.passed.values()))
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
