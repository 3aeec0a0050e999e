"""One case with its answers side by side, and one trial with its attempts."""

from itertools import groupby
from operator import itemgetter
from pathlib import Path
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from gatewright.core.case import Case
from gatewright.core.trial import BASELINE, CANDIDATE, Trial
from gatewright.reports.captures import at_hand
from gatewright.store import StoredRun, browsing
from gatewright.web.access import Reader
from gatewright.web.pages.forms import InPath, InQuery
from gatewright.web.pages.rendering import render
from gatewright.web.site import NotFoundError, OnSite, Site

_REPEATS = 10

router = APIRouter()


@router.get("/runs/{run_id}/cases/{position}")
def case_page(
    request: Request,
    site: OnSite,
    person: Reader,
    run_id: str,
    position: InPath,
    after: InQuery = -1,
    against: str = "",
    at: InQuery = 0,
) -> Response:
    """With `against`, the baseline is that run's candidate, on its case `at`."""
    run = site.run(run_id)
    case = _case(run, position)
    sides = (
        [(BASELINE, site.run(against), at), (CANDIDATE, run, position)] if against else [("", run, position)]
    )
    answers = [
        {
            "repeat": trial.repeat,
            "trial": trial,
            "side": side or trial.arm,
            "of": _address(each, place),
            "captures": _captures(site, each, trial),
        }
        for side, each, place in sides
        for trial in browsing.list_trials(each, place, after=after, repeats=_REPEATS + 1)
        if not side or trial.arm == each.candidate_arm
    ]
    answers.sort(key=itemgetter("repeat"))
    repeats = [(repeat, list(group)) for repeat, group in groupby(answers, itemgetter("repeat"))]
    return render(
        request,
        "case.html",
        person,
        result=run.result,
        against=against,
        case=case,
        repeats=repeats[:_REPEATS],
        earlier=after >= 0,
        following=str(repeats[_REPEATS - 1][0]) if len(repeats) > _REPEATS else None,
    )


@router.get("/runs/{run_id}/cases/{position}/trial")
def trial_page(
    request: Request,
    site: OnSite,
    person: Reader,
    run_id: str,
    position: InPath,
    arm: str,
    repeat: InQuery = 0,
) -> Response:
    run = site.run(run_id)
    case, trial = _case(run, position), _trial(run, position, arm, repeat)
    return render(
        request,
        "trial.html",
        person,
        result=run.result,
        case=case,
        trial=trial,
        of=_address(run, position),
        captures=_captures(site, run, trial),
    )


@router.get("/runs/{run_id}/cases/{position}/captures/{kind}")
def capture(
    site: OnSite, _: Reader, run_id: str, position: InPath, kind: str, arm: str, repeat: InQuery = 0
) -> Response:
    run = site.run(run_id)
    if file := _captures(site, run, _trial(run, position, arm, repeat)).get(kind):
        # A video that is opened by itself is a page, which has to load it.
        policy = {"Content-Security-Policy": "default-src 'none'; media-src 'self'; img-src 'self'"}
        return FileResponse(file, headers=policy, filename=file.name, content_disposition_type="inline")
    raise NotFoundError("", "this server does not have that capture")


def _captures(site: Site, run: StoredRun, trial: Trial) -> dict[str, Path]:
    return at_hand(trial, run.result, site.workspace.default_folders_of)


def _address(run: StoredRun, position: int) -> str:
    return f"/runs/{quote(run.result.run_id, safe='')}/cases/{position}"


def _case(run: StoredRun, position: int) -> Case:
    if case := browsing.cases_by_position(run, [position]).get(position):
        return case
    raise NotFoundError("", f"run {run.result.run_id} has no such case")


def _trial(run: StoredRun, position: int, arm: str, repeat: int) -> Trial:
    for trial in browsing.list_trials(run, position, after=repeat - 1, repeats=1):
        if (trial.arm, trial.repeat) == (arm, repeat):
            return trial
    raise NotFoundError("", "this case has no such trial")
