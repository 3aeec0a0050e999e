"""Review by keyboard, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from gatewright.review.from_runs import queue_run
from tests.support.desks import decide, waiting
from tests.support.pages import aside, follow, send
from tests.support.records import HOSTILE

RUBRIC = {"supported": "Every claim is supported.", "clear": "It is clear."}


@pytest.fixture
def drafted(project, serve_site):
    def served_with(*outputs, **review):
        project.suite(candidate={"command": "cat"}, review=review)
        served = serve_site()
        for at, output in enumerate(outputs):
            served.site.desk.post_draft(f"d{at}", input=f"Where is order {at}?", output=output)
        return served

    return served_with


def said(served, number):
    (review,) = served.site.desk.entry(number).reviews
    return review


def test_one_key_decides_and_the_next_item_follows(drafted, visit):
    served = drafted("One.", "Two.", "Three.", "Four.", "Five.", rubric=RUBRIC)
    page = visit(served, "ana", "/review/1")
    expect(send(page, "2", "0", "k", "1", "j", "2", "a").locator("h1")).to_contain_text("Item 2")
    expect(send(page, "s").locator("h1")).to_contain_text("Item 3")
    page.keyboard.press("r")
    expect(page.locator("#prompt")).to_be_visible()
    send(page, "t")
    send(page, "e", "Control+End", *" Or a rare one.", "Escape", "i", "n", *"as read", "Control+Enter")
    expect(send(page, "u", "r").locator("h1")).to_contain_text("Item 2")
    expect(send(page, "a").locator("main")).to_contain_text("Nothing waits here")
    first, rejected, edited = (said(served, number) for number in (1, 3, 4))
    assert (first.reviewer, first.action, first.marks) == (
        "ana",
        "APPROVE_UNCHANGED",
        {"supported": 1, "clear": 2},
    )
    assert (rejected.action, rejected.reason, said(served, 5).reason) == ("REJECT", "tone", "unsupported")
    assert (edited.edited, edited.reason, edited.note) == ("Four. Or a rare one.", "incorrect", "as read")


def test_a_held_key_or_enter_on_a_choice_decides_nothing(drafted, visit):
    served = drafted("One.", "Two.")
    page = visit(served, "ana", "/review/1")
    with page.expect_navigation():
        page.keyboard.down("a")
    page.wait_for_load_state()
    page.keyboard.down("a")
    page.get_by_label("tone").press("Enter")
    send(page, "t", "r")
    assert (said(served, 1).action, said(served, 2).action) == ("APPROVE_UNCHANGED", "REJECT")


@pytest.mark.parametrize(
    "output", ["\n\nLines\r\n" + HOSTILE + "</textarea>\n", {"total": [1, "e\u0301"]}, None]
)
def test_an_untouched_answer_is_approved_unchanged(drafted, visit, output):
    served = drafted(output)
    send(visit(served, "ana", "/review/1"), "a")
    assert (said(served, 1).action, said(served, 1).distance) == ("APPROVE_UNCHANGED", 0)


def test_a_refusal_keeps_what_was_typed(drafted, visit):
    served, typed = drafted("One.", rubric=RUBRIC), "\n</textarea><b>Another</b> &amp; answer"
    page = visit(served, "ana", "/review/1")
    for key in "21e":
        page.keyboard.press(key)
    page.get_by_label("The edited answer").fill(typed)
    page.get_by_label("Note").fill(typed)
    expect(send(page, "Control+Enter").get_by_role("alert")).to_contain_text("needs a reason code")
    expect(send(page, "f", "a").get_by_role("alert")).to_contain_text("would lose that")
    send(page, "Control+Enter")
    review = said(served, 1)
    assert (review.edited, review.note, review.reason) == (typed, typed.strip(), "format")
    assert review.marks == {"supported": 2, "clear": 1}


def test_the_loser_of_a_race_is_told(drafted, visit):
    served = drafted("One.", "Two.")
    ana, ben = (visit(served, who, "/review/1") for who in ("ana", "ben"))
    send(ana, "a")
    send(ben, "n", *"mine", "Escape", "t", "r")
    expect(ben.get_by_role("alert")).to_contain_text("ana decided this item first")
    expect(ben.locator("#unsaved")).to_contain_text("mine")
    assert said(served, 1).reviewer == "ana"
    expect(send(ben, "s").locator("h1")).to_contain_text("Item 2")


def test_a_failure_becomes_a_case(project, drafted, visit):
    page = visit(drafted("Lost.", "Two."), "ana", "/review/1")
    send(page, "i", "r")
    send(page, "l")
    expect(send(page, "Control+Enter").get_by_role("status")).to_contain_text("was left out")
    expect(send(page, "e", *"On its way.", "Control+Enter").get_by_role("status")).to_contain_text(
        "Added 1 case"
    )
    case = json.loads((project.folder / "cases.jsonl").read_text().splitlines()[-1])
    assert (case["input"], case["expected"]) == ("Where is order 0?", "On its way.")


def test_the_forms_work_without_scripts(drafted, visit):
    served = drafted("One.")
    page = visit(served, "ana", "/review/1", java_script_enabled=False)
    page.get_by_label("tone").check()
    follow(page, page.get_by_role("button", name="Reject"))
    assert said(served, 1).reason == "tone"


def test_a_reader_cannot_decide(drafted, visit):
    served = drafted("One.")
    expect(visit(served, "reader", "/review/1").locator("form")).to_have_count(0)
    for path in ("/review/1", "/review/1/case"):
        assert served.client("reader").post(path, data={"action": "APPROVE_UNCHANGED"}).status_code == 403


def test_double_labels_are_blind_and_measure_reviewers_and_the_judge(project, serve, serve_site, visit):
    judge = serve(
        lambda seen: json.dumps({"reason": "Swaying.", "label": "fail" if "q0" in seen.prompt else "pass"})
    )
    checks = [{"judge": "Is right.", **judge.model()}]
    project.suite(4, candidate=serve().model(), checks=checks, review={"double": 1})
    run_id = aside(project.run).result["run_id"]
    served = serve_site()
    desk = served.site.desk
    queue_run(served.site.run(run_id))
    numbers = {entry.item.id: entry.number for entry in waiting(desk)}
    for case, number in numbers.items():
        decide(
            desk, number, "APPROVE_UNCHANGED" if case == "c3" else "REJECT", reason="other", note="Biased."
        )
    page = visit(served, "ben", "/review")
    for case, number in numbers.items():
        page.goto(f"{served.url}/review/{number}")
        assert not any(hint in page.content() for hint in ("Biased.", "Swaying.", run_id, "candidate"))
        send(page, *("a" if case in ("c2", "c3") else "tr"))
    follow(page, page.get_by_role("link", name="Decisions"))
    expect(page.locator("#agreement tbody td")).to_contain_text(["ana and ben", "4", "75.0%", "0.5"])
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 1 + 8
    follow(page, page.get_by_role("link", name="Calibration"))
    expect(page.locator(".confusion tbody td")).to_have_text(["1", "1", "0", "1"])
    expect(page.locator(".recorded .pill")).to_have_text("not calibrated")
    for command in page.locator(".command").inner_text().splitlines():
        project.cli(*command.split()[1:], out=False)
    page.reload()
    expect(page.locator(".recorded .pill")).to_have_text("ANNOTATE_ONLY")
    follow(page, page.get_by_role("link", name=f"Item {numbers['c1']}"))
    expect(page.locator("main")).to_contain_text("Swaying.")


def test_without_a_token_the_page_is_styled_and_takes_one(drafted, visit):
    served = drafted("One.")
    page = visit(served, "ana")
    page.context.clear_cookies()
    assert page.goto(f"{served.url}/review/1").status == 401
    expect(page.locator(".empty")).to_have_css("text-align", "center")
    page.get_by_label("Token").fill(served.tokens["ben"])
    expect(send(page, "Enter").locator(".person")).to_have_text("ben")
    assert page.url == f"{served.url}/review/1"
