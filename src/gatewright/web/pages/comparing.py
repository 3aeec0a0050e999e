"""Any two runs, decided as `gatewright compare` does it."""

from collections import defaultdict
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from gatewright.core.case import Case
from gatewright.core.result import Result
from gatewright.core.trial import BASELINE, CANDIDATE, Trial
from gatewright.experiment.compare import compare_runs
from gatewright.reports.case_rows import standing
from gatewright.stats.descriptive import mean
from gatewright.store import StoredRun, browsing
from gatewright.web.access import Reader
from gatewright.web.pages.background import Background
from gatewright.web.pages.forms import InQuery
from gatewright.web.pages.rendering import PAGE_SIZE, render, working_page
from gatewright.web.pages.runs import report_context
from gatewright.web.site import OnSite

router = APIRouter()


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


@router.get("/compare")
def compare_page(
    request: Request,
    site: OnSite,
    person: Reader,
    baseline: str = "",
    candidate: str = "",
    only: browsing.Only = "all",
    after: InQuery = 0,
) -> Response:
    ids = {"baseline": baseline.strip(), "candidate": candidate.strip()}
    if not all(ids.values()):
        recent = browsing.list_runs(site.database, browsing.RunFilter())
        return render(request, "choose_runs.html", person, ids=ids, recent=recent)
    old, new = (site.run(run_id) for run_id in ids.values())
    compared, _ = _comparisons.get((site.database, old.number, new.number), lambda: _compare(old, new))
    if compared is None:
        return working_page(request, person, "Compare", "The two runs are being compared, case by case.")
    start, pairs = max(after, 0), compared.pairs.get(only, [])
    shown = pairs[start : start + PAGE_SIZE]
    return render(
        request,
        "compare.html",
        person,
        **report_context(compared.result),
        old=old.result,
        new=new.result,
        only=only,
        pairs=shown,
        cases=browsing.cases_by_position(new, [each.position for each in shown if each.position is not None]),
        old_cases=browsing.cases_by_position(
            old, [each.old_position or 0 for each in shown if each.position is None]
        ),
        earlier=start > 0,
        following=str(start + PAGE_SIZE) if start + PAGE_SIZE < len(pairs) else None,
    )


def _compare(old: StoredRun, new: StoredRun) -> Compared:
    old_positions, positions = ({case.id: at for at, case in run.case_list()} for run in (old, new))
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
