"""Runs: listed, read and compared."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Response
from msgspec import Struct

from gatewright.core.case import Case
from gatewright.core.result import Result
from gatewright.core.trial import Trial
from gatewright.experiment.comparison.compare import compare_runs
from gatewright.store import browsing
from gatewright.store.rows import Headline
from gatewright.web.access import Reader
from gatewright.web.api.wire import MAX_NUMBER, Size, reply, returns
from gatewright.web.comparisons import comparison
from gatewright.web.site import OnSite

router = APIRouter(tags=["runs"])


class RunPage(Struct):
    """`next` is the `before` of the following page, if there is one."""

    runs: list[Headline]
    next: str | None


class CaseTrials(Struct):
    case: Case
    trials: list[Trial]


class TrialPage(Struct):
    """`next` is the `after` of the following page, if there is one."""

    cases: list[CaseTrials]
    next: int | None


@router.get("/runs", responses=returns(RunPage))
def list_runs(
    _: Reader,
    site: OnSite,
    suite: str | None = None,
    lane: str | None = None,
    outcome: Annotated[str | None, Query(description="Such as PROMOTE, HOLD, REJECT, PASS or FAIL.")] = None,
    since: date | None = None,
    before: str | None = None,
    size: Size = 50,
) -> Response:
    """The last one stored comes first."""
    wanted = browsing.RunFilter(suite, lane, outcome, since)
    found = browsing.list_runs(site.database, wanted, before=before, size=size + 1)
    return reply(RunPage(found[:size], found[size - 1].run_id if len(found) > size else None))


@router.get("/runs/{run_id}", responses=returns(Result))
def get_run(_: Reader, site: OnSite, run_id: str) -> Response:
    """As in `result.json`. `last` names the last one stored."""
    return reply(site.run(run_id).result)


@router.get("/runs/{run_id}/trials", responses=returns(TrialPage))
def list_trials(
    _: Reader,
    site: OnSite,
    run_id: str,
    only: browsing.Only = "all",
    after: Annotated[int, Query(ge=-1, le=MAX_NUMBER)] = -1,
    size: Size = 50,
) -> Response:
    """A page of cases in the dataset's order, each with its trials as in `trials.jsonl`."""
    run = site.run(run_id)
    found = [line.position for line in browsing.list_cases(run, only, after=after, size=size + 1)]
    cases = [CaseTrials(*each) for each in run.cases_at(found[:size])]
    return reply(TrialPage(cases, found[size - 1] if len(found) > size else None))


@router.get("/compare", responses=returns(Result))
def compare(_: Reader, site: OnSite, baseline: str, candidate: str) -> Response:
    """The decision between two runs' candidates, as `gatewright compare` makes it. Nothing is stored."""
    old, new = site.run(baseline), site.run(candidate)
    return reply((comparison(site, old, new, patient=True) or compare_runs(old, new)).result)
