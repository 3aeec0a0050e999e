"""The page that compares two runs."""

from fastapi import APIRouter, Request, Response

from gatewright.store import browsing
from gatewright.web.access import Reader
from gatewright.web.comparisons import comparison
from gatewright.web.pages.forms import InQuery
from gatewright.web.pages.rendering import PAGE_SIZE, render, working_page
from gatewright.web.pages.runs import report_context
from gatewright.web.site import OnSite

router = APIRouter()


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
    if (compared := comparison(site, old, new)) is None:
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
