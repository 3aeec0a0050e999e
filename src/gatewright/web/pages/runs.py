"""The list of runs, and a run's report."""

from dataclasses import replace
from datetime import date
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from gatewright.core.errors import InputError
from gatewright.core.result import Result, Status
from gatewright.experiment.stored.report import result_so_far
from gatewright.reports.escaping import is_web_address
from gatewright.reports.outline import Outline
from gatewright.reports.page import summary_context
from gatewright.review.from_runs import DEFAULT_CASES, MAX_CASES, Which, queue_run
from gatewright.store import Runs, browsing
from gatewright.web.access import Reader, Reviewer
from gatewright.web.background import Background
from gatewright.web.pages.forms import Fields, InQuery, MayBeBlank
from gatewright.web.pages.rendering import PAGE_SIZE, render, working_page
from gatewright.web.pages.trends import trends
from gatewright.web.site import AtDesk, OnSite

_CHARTED_RUNS = 100

router = APIRouter()
_unfinished: Background[Result] = Background()


@router.get("/")
def runs_page(
    request: Request,
    site: OnSite,
    person: Reader,
    suite: str = "",
    lane: str = "",
    outcome: str = "",
    since: MayBeBlank[date] = None,
    before: str = "",
) -> Response:
    wanted = browsing.RunFilter(suite, lane, outcome, since)
    runs = browsing.list_runs(site.database, wanted, before=before, size=PAGE_SIZE + 1)
    # The scores of different suites are not on one scale.
    one_suite = replace(wanted, suite=runs[0].suite) if runs else wanted
    charted = browsing.list_runs(site.database, one_suite, before=before, size=_CHARTED_RUNS)[::-1]
    return render(
        request,
        "runs.html",
        person,
        runs=runs[:PAGE_SIZE],
        more=len(runs) > PAGE_SIZE,
        before=before,
        wanted=wanted,
        choices=browsing.filter_choices(site.database),
        charted=charted,
        trends=trends(charted),
    )


@router.get("/runs/{run_id}")
def run_page(
    request: Request,
    site: OnSite,
    person: Reader,
    run_id: str,
    only: browsing.Only = "all",
    after: InQuery = -1,
) -> Response:
    run, current = site.run(run_id), True
    result: Result | None = run.result
    if (
        not run.result.arms
        and run.result.status is not Status.INVALID
        and (made := browsing.count_trials(run))
    ):
        result, current = _unfinished.get(site.key_of(run), lambda: result_so_far(run), made)
    if result is None:
        return working_page(
            request, person, "Runs", "This run has not finished. Its trials are being summed up."
        )
    lines = browsing.list_cases(run, only, after=after, size=PAGE_SIZE + 1, arm=result.candidate_arm)
    return render(
        request,
        "run.html",
        person,
        **report_context(result),
        current=current,
        only=only,
        lines=lines[:PAGE_SIZE],
        earlier=after >= 0,
        following=str(lines[PAGE_SIZE - 1].position) if len(lines) > PAGE_SIZE else None,
        may_queue=person.may("review") and site.desk is not None and site.desk.name == result.name,
        queue_limits=(DEFAULT_CASES, MAX_CASES),
    )


@router.post("/runs/{run_id}/review")
def send_to_review(
    desk: AtDesk, site: OnSite, _: Reviewer, run_id: str, fields: Fields, only: Which = "all"
) -> Response:
    run = Runs(site.database).of_suite(run_id, desk.name)
    try:
        cases = int(fields.get("cases") or DEFAULT_CASES)
    except ValueError:
        raise InputError("cases", "this is not a whole number", "Say how many cases to send.") from None
    return RedirectResponse(f"/review?queued={queue_run(run, only, cases)}", 303)


def report_context(result: Result) -> dict[str, Any]:
    outline = Outline(result)
    job = {"CI job": result.job_url} if is_web_address(result.job_url or "") else {}
    return summary_context(outline) | {"links": job | outline.links}
