"""The pages about runs, in Chromium."""

import json

import msgspec
import pytest
from playwright.sync_api import expect

from gatewright.core.result import ExitCode, Status
from gatewright.experiment.run import RunOptions
from gatewright.load.run import LoadTest
from gatewright.review.from_runs import queue_run
from gatewright.store import Runs, tables
from gatewright.store.rows import body
from tests.support.desks import decide, waiting
from tests.support.pages import aside, follow, settled
from tests.support.records import HOSTILE
from tests.support.server import rejection

APPS = """
    def old(input): return "wrong" if input == "q0" else input
    def new(input): return "wrong" if int(input[1:]) % 2 else input
"""
OLD, NEW = {"python": "app.py:old"}, {"python": "app.py:new"}


def run(project, cases=6, **settings):
    project.write("app.py", APPS)
    return aside(project.suite(cases, **{"name": "shop", "candidate": NEW} | settings).run).result["run_id"]


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def listed(page):
    return page.locator("#cases tbody a").all_inner_texts()


def test_runs_are_filtered_charted_and_paged(project, serve_site, visit, monkeypatch):
    monkeypatch.setattr("gatewright.web.pages.runs.PAGE_SIZE", 2)
    run(project, name="other", candidate=OLD, gates={"accepted": 0.5})
    ids = [run(project) for _ in range(3)]
    page = visit(serve_site(), "reader")
    expect(page.locator(".trends figure").first.locator("ellipse")).to_have_count(3)
    expect(page.locator(".trends figure").last).to_contain_text("unknown for these runs")
    expect(page.locator("tbody tr").first).to_contain_text("50.0%")
    page.get_by_label("Suite", exact=True).select_option("shop")
    follow(page, page.get_by_role("button", name="Filter"))
    follow(page, link(page, "Older"))
    assert [each.get_attribute("title") for each in page.locator("tbody a").all()] == ids[:1]
    page.get_by_label("Outcome").select_option("PASS")
    follow(page, page.get_by_role("button", name="Filter"))
    expect(page.locator("main")).to_contain_text("No run matches")


def test_a_run_shows_its_report_and_sends_cases_to_review(project, serve_site, visit):
    run_id = run(project, 120, baseline=OLD)
    served = serve_site()
    page = visit(served, "ana", f"/runs/{run_id}")
    shown = page.locator(".verdict, .measures, .tables").all_text_contents()
    report = page.context.new_page()
    report.goto((project.folder / "out0" / "report.html").as_uri())
    assert shown == report.locator(".verdict, .measures, .tables").all_text_contents()
    assert listed(page) == [f"c{at}" for at in range(50)]
    assert listed(follow(page, link(page, "Better"))) == ["c0"]
    follow(page, link(page, "Worse"))
    assert listed(follow(page, link(page, "Next page"))) == [f"c{at}" for at in range(101, 120, 2)]
    page.get_by_label("Up to").fill("3")
    follow(page, page.get_by_role("button", name="Send to review"))
    expect(page.get_by_role("status")).to_contain_text("Queued 6 new answers")
    assert {entry.item.cause for entry in waiting(served.site.desk)} == {"worse"}
    expect(visit(served, "reader", f"/runs/{run_id}").get_by_text("Send to review")).to_have_count(0)
    assert served.client("reader").post(f"/runs/{run_id}/review").status_code == 403


def test_two_runs_are_compared_without_writing_anything(project, serve_site, visit):
    old, new = run(project, 41, candidate=OLD), run(project, 40)
    expected = project.cli("compare", old, new).result
    page = visit(serve_site())
    files = set(project.folder.rglob("*"))
    page.get_by_label(f"Run {old} as the baseline").check()
    page.get_by_label(f"Run {new} as the candidate").check()
    follow(page, page.get_by_role("button", name="Compare old with new"))
    expect(page.locator(".why")).to_have_text(expected["reasons"][0])
    expect(page.locator("#cases tbody tr").last).to_contain_text("missing")
    assert len(listed(follow(page, link(page, "Worse")))) == expected["comparison"]["losses"] == 20
    follow(page, link(page, "c1"))
    expect(page.locator(".answer pre")).to_have_text(["q1", "wrong"])
    assert set(project.folder.rglob("*")) == files


def test_runs_with_other_checks_do_not_compare(project, serve_site, visit):
    old, new = run(project), run(project, checks=["contains"])
    page = visit(serve_site(), path=f"/compare?baseline={old}&candidate={new}")
    expect(page.locator(".message")).to_contain_text("scored by different checks")


def test_a_trial_shows_each_attempt(project, serve, serve_site, visit):
    replies = iter([rejection(503, "overloaded", {"Retry-After": "0"}), "q0"])
    run_id = run(project, 1, candidate=serve(lambda _: next(replies)).model())
    page = visit(serve_site(), path=f"/runs/{run_id}")
    follow(page, link(page, "c0"))
    follow(page, link(page, "Trial and attempts"))
    expect(page.locator(".attempts tbody tr")).to_contain_text(["overloaded", "answered"])


def test_a_load_shows_its_charts_and_pages_its_repeats(project, serve_site, visit):
    project.write("app.py", APPS)
    project.suite(2, candidate=NEW, load={"phases": [{"name": "steady", "concurrency": 4, "duration": 0.5}]})
    aside(LoadTest.of_file(project.folder / "gatewright.yaml", RunOptions()).run)
    page = visit(serve_site(), path="/runs/last")
    expect(page.locator(".over-time figure")).to_have_count(4)
    follow(page, link(page, "c0"))
    follow(page, link(page, "More repeats"))
    expect(page.locator("main > h2").first).to_have_text("Repeat 11")


def test_a_killed_run_shows_what_it_has_even_if_that_takes_a_while(project, serve_site, visit, monkeypatch):
    monkeypatch.setattr("gatewright.web.pages.runs._unfinished.patience", 0)
    run(project, baseline=OLD)
    served = serve_site()
    runs = Runs(served.site.database)
    killed = {"status": Status.INTERRUPTED, "exit_code": ExitCode.INTERRUPTED, "verdict": None}
    runs.finish(msgspec.structs.replace(runs.get("last").result, arms={}, comparison=None, **killed))
    page = visit(served, path="/runs/last?only=worse")
    expect(page.locator(".verdict")).to_contain_text("6 of 6 cases paired: 1 better, 3 worse")
    assert (page.locator("h1").inner_text(), listed(page)) == ("INTERRUPTED", ["c1", "c3", "c5"])


def test_a_pruned_case_and_trial_still_have_pages(project, serve_site, visit):
    run(project, 1)
    served = serve_site()
    case, (trial,) = next(served.site.run("last").cases_at([0]))
    case.input = case.expected = trial.output = None
    with served.site.database.write() as connection:
        for table, record in ((tables.cases, case), (tables.trials, trial)):
            connection.execute(table.update(), {"body": body(record)})
    page = visit(served, path="/runs/last")
    for name in ("c0", "Trial and attempts"):
        expect(follow(page, link(page, name)).get_by_text("Not stored, or pruned.")).to_have_count(2)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/runs/none", 404),
        ("/runs/last/cases/99", 404),
        ("/runs/last/cases/99999999999999999999", 422),
        ("/runs/last/cases/0/trial?arm=other", 404),
        ("/runs/last?only=some", 422),
        ("/?since=yesterday", 422),
        ("/review/7", 404),
        ("/static/other.css", 404),
    ],
)
def test_a_wrong_address_is_explained(project, serve_site, path, status):
    run(project, 1)
    reply = serve_site().client().get(path)
    assert (reply.status_code, "Go to the runs" in reply.text) == (status, True)


def test_hostile_text_stays_text_and_fits_a_phone_on_every_page(project, serve, serve_site, visit):
    text = "<img src=x onerror=alert(1)></textarea></pre></title>\"'><script>alert(1)</script>"
    judge = serve(lambda _: json.dumps({"reason": HOSTILE, "label": "pass"}))
    case = {"input": text + HOSTILE, "expected": text, "metadata": {text: HOSTILE}}
    checks = [{"judge": "Is right.", "name": text, **judge.model()}, "equals"]
    settings = {"candidate": serve().model(), "baseline": serve().model(), "checks": checks}
    cases = [case | {"id": f"{text}{at}", "input": f"{text}{at}{HOSTILE}"} for at in range(2)]
    old, new = (
        run(project, cases, name=text, review={"rubric": {"kind": text}}, **settings) for _ in range(2)
    )
    served = serve_site()
    queue_run(served.site.run(new))
    decide(served.site.desk, 1, "APPROVE_EDITED", text[:40], edited=HOSTILE, note=text, reason="other")
    page = visit(served, viewport={"width": 380, "height": 700})
    for path in (
        *("/", f"/runs/{new}", f"/runs/{new}/cases/0", f"/runs/{new}/cases/0/trial?arm=candidate"),
        *(f"/compare?baseline={old}&candidate={new}", f"/runs/{new}/cases/0?against={old}", "/compare"),
        *(
            "/review",
            "/review/1",
            "/review/2",
            "/decisions",
            "/calibration",
            "/runs/<img src=x onerror=alert(1)>",
        ),
    ):
        page.goto(served.url + path)
        shown = settled(page).locator("main").text_content()
        assert "<img src=x onerror" in shown, path
        assert page.locator("img, script:not([src])").count() == 0, path
        assert "\u202e" not in page.locator("main").inner_text(), path
        assert page.evaluate("document.documentElement.scrollWidth") <= 380, path
