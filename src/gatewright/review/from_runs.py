"""Which of a stored run's answers go to review."""

from collections.abc import Iterator
from heapq import nsmallest
from typing import Literal

from gatewright.core.case import Case
from gatewright.core.digest import seeded_draw
from gatewright.core.errors import InputError
from gatewright.core.trial import Trial
from gatewright.experiment.people import queue
from gatewright.reports.case_rows import standing
from gatewright.store import StoredRun

Which = Literal["all", "failed", "worse"]
DEFAULT_CASES, MAX_CASES = 50, 10_000


def queue_run(run: StoredRun, which: Which = "all", cases: int = DEFAULT_CASES) -> int:
    """A stable sample of cases, with every arm's answers: correcting one arm alone would favour it."""
    run.require_sound()
    if not 1 <= cases <= MAX_CASES:
        raise InputError("cases", f"it cannot be {cases:,}", f"Send from 1 to {MAX_CASES:,} cases at once.")
    sample = nsmallest(cases, _matching(run, which), key=lambda each: seeded_draw(0, each[0].id))
    cause = "sample" if which == "all" else which
    return queue(run, ((case, trial, cause) for case, trials in sample for trial in trials))


def _matching(run: StoredRun, which: Which) -> Iterator[tuple[Case, list[Trial]]]:
    candidate, compared = run.result.candidate_arm, run.result.comparison is not None
    for case, trials in run.cases():
        change, failed = standing(trials, candidate, compared)
        if {"all": True, "failed": failed, "worse": change == "worse"}[which]:
            yield case, trials
