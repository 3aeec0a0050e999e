"""Which of a stored run's answers go to review."""

from typing import Literal

from gatewright.core.errors import InputError
from gatewright.experiment.stored.people import queue
from gatewright.store import StoredRun
from gatewright.store.browsing import sample_positions

Which = Literal["all", "failed", "worse"]
DEFAULT_CASES, MAX_CASES = 50, 10_000


def queue_run(run: StoredRun, which: Which = "all", cases: int = DEFAULT_CASES) -> int:
    """A stable sample of cases, with every arm's answers: correcting one arm alone would favour it."""
    run.require_sound()
    if not 1 <= cases <= MAX_CASES:
        raise InputError("cases", f"it cannot be {cases:,}", f"Send from 1 to {MAX_CASES:,} cases at once.")
    sample = run.cases_at(sample_positions(run, which, cases))
    cause = "sample" if which == "all" else which
    return queue(run, ((case, trial, cause) for case, trials in sample for trial in trials))
