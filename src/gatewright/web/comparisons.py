"""Any two runs, decided as `gatewright compare` does it, once for the page and the API."""

from collections import defaultdict
from typing import NamedTuple

from gatewright.core.case import Case
from gatewright.core.result import Result
from gatewright.core.trial import BASELINE, CANDIDATE, Trial
from gatewright.experiment.comparison.compare import compare_runs
from gatewright.reports.case_rows import standing
from gatewright.stats.descriptive import mean
from gatewright.store import StoredRun
from gatewright.web.background import Background
from gatewright.web.site import Site


class Pair(NamedTuple):
    """A case's position in each run that has it, and its mean quality there. Texts stay in the store."""

    old_position: int | None
    position: int | None
    baseline: float | None
    candidate: float | None
    failed: bool


class Compared(NamedTuple):
    result: Result
    pairs: dict[str, list[Pair]]


_comparisons: Background[Compared] = Background()


def comparison(site: Site, old: StoredRun, new: StoredRun, *, patient: bool = False) -> Compared | None:
    """None while it is being worked out or, for one who is `patient`, while too many others are."""
    return _comparisons.get(site.key_of(old, new), lambda: _compare(old, new), patient=patient)[0]


def _compare(old: StoredRun, new: StoredRun) -> Compared:
    old_positions, positions = old.case_ids, new.case_ids
    pairs: dict[str, list[Pair]] = defaultdict(list)

    def note(case: Case, trials: list[Trial]) -> None:
        change, failed = standing(trials, CANDIDATE, compared=True)
        before, now = (
            mean([each.quality for each in trials if each.arm == arm and each.quality is not None])
            for arm in (BASELINE, CANDIDATE)
        )
        pair = Pair(old_positions.get(case.id), positions.get(case.id), before, now, failed)
        for group in ("all", change, "failed") if failed else ("all", change):
            pairs[group].append(pair)

    return Compared(compare_runs(old, new, note).result, pairs)
