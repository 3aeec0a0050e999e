"""Decisions on the review queue, and what is made of them."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from threading import Barrier

import pytest
from sqlalchemy import event

from gatewright.core.errors import InputError
from gatewright.datasets import Columns, load_dataset
from gatewright.review.desk import AlreadyDecidedError, NoSuchItemError
from gatewright.review.from_runs import queue_run
from gatewright.review.summary import summarise
from gatewright.review.to_cases import add_cases
from gatewright.store import Runs
from gatewright.tracing import deliver
from tests.support.desks import decide, waiting
from tests.support.langfuse import SECRET_KEY
from tests.support.project import echo_cases

ANSWER = "You have 30 days to return it, and the label is free."
APP = "def echo(input):\n    return input\n\ndef shout(input):\n    return input.upper()\n"
RUBRIC = {"facts": {"rubric": "Is supported.", "weight": 3}, "tone": "Is polite."}


@pytest.fixture
def desk_with(project, open_desk):
    def opened(cases=3, db=None, suite=None, **review):
        project.write("app.py", APP)
        project.suite(cases, candidate={"python": "app.py:echo"}, review=review, **suite or {})
        return open_desk(db)

    return opened


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgresql" else None


def draft(desk, id="d1", input="Can I return it?", output=ANSWER, **more):
    return desk.post_draft(id, input=input, output=output, **more).number


def queued_run(project, desk):
    project.run()
    queue_run(Runs(desk.database).get("last"), cases=1000)
    return waiting(desk)


def test_approving_unchanged_writes_item_and_decision_atomically(desk_with, db):
    desk = desk_with(db=db)
    number = draft(desk)

    def fail_on_the_item(connection, cursor, statement, *_):
        if statement.startswith("UPDATE review_items"):
            raise OSError("the disk is full")

    with desk.database.read() as connection:
        engine = connection.engine
    event.listen(engine, "before_cursor_execute", fail_on_the_item)
    with pytest.raises(OSError, match="disk is full"):
        decide(desk, number)
    assert (desk.entry(number).decided, desk.entry(number).reviews) == (False, [])
    event.remove(engine, "before_cursor_execute", fail_on_the_item)
    decide(desk, number)
    entry = desk.entry(number)
    (review,) = entry.reviews
    assert (entry.final_output, review.reviewer, review.hash_after) == (ANSWER, "ana", review.hash_before)


def test_of_reviewers_at_once_one_wins_and_the_others_are_told(desk_with, db):
    desk = desk_with(db=db)
    number, together = draft(desk), Barrier(4)

    def race(name):
        together.wait()
        try:
            return decide(desk, number, by=name).reviews[0].reviewer
        except AlreadyDecidedError as error:
            return error.problem

    with ThreadPoolExecutor(4) as pool:
        told = list(pool.map(race, "abcd"))
    (review,) = desk.entry(number).reviews
    assert sorted(told) == [review.reviewer, *[f"{review.reviewer} decided this item first"] * 3]


def test_who_comes_too_late_hears_that_before_any_fault_in_the_decision(desk_with):
    desk = desk_with()
    decide(desk, number := draft(desk))
    with pytest.raises(AlreadyDecidedError, match="ana decided this item first"):
        decide(desk, number, "REJECT", by="ben")


def test_an_edited_approval_has_the_earlier_hash_and_the_right_distance(desk_with):
    desk, edited = desk_with(), ANSWER.replace("30", "14")
    entry = decide(desk, draft(desk), "APPROVE_EDITED", edited=edited)
    (review,) = entry.reviews
    assert (review.hash_before, review.hash_after) == tuple(
        sha256(each.encode()).hexdigest() for each in (ANSWER, edited)
    )
    assert (review.distance, entry.final_output) == (pytest.approx(2 / len(ANSWER)), edited)


@pytest.mark.parametrize(
    ("action", "fields", "where"),
    [
        ("REJECT", {}, "reason"),
        ("REJECT", {"reason": "incorect"}, "reason"),
        ("APPROVE_EDITED", {"edited": "You have 14 days."}, "reason"),
        ("APPROVE_EDITED", {"edited": ANSWER}, "edited"),
        ("APPROVE_EDITED", {}, "edited"),
        ("APPROVE_EDITED", {"edited": " ", "reason": "other"}, "edited"),
        ("APPROVE_UNCHANGED", {"edited": "Something else"}, "edited"),
        ("APPROVE_UNCHANGED", {"note": "é" * 501}, "note"),
        ("APPROVE_UNCHANGED", {"marks": {"facts": 2}}, "marks"),
        ("APPROVE_UNCHANGED", {"marks": {"facts": 3, "tone": 2}}, "marks"),
        ("APPROVE_UNCHANGED", {"marks": {"facts": 2, "tone": 2, "style": 2}}, "marks"),
    ],
)
def test_an_invalid_decision_names_its_field_and_changes_nothing(desk_with, action, fields, where):
    desk = desk_with(rubric=RUBRIC)
    number = draft(desk)
    with pytest.raises(InputError) as raised:
        decide(desk, number, action, **fields)
    assert (raised.value.where, desk.entry(number).reviews) == (where, [])


def test_an_edit_of_exactly_5_percent_needs_a_reason(desk_with):
    desk = desk_with()
    with pytest.raises(InputError, match="needs a reason"):
        decide(desk, draft(desk, output="a" * 20), "APPROVE_EDITED", edited="a" * 19 + "b")


def test_a_rejection_needs_no_reason_where_that_is_turned_off(desk_with):
    desk = desk_with(require_reason=False, rubric=RUBRIC)
    entry = decide(desk, draft(desk), "REJECT", note="é" * 500, marks={"facts": 1, "tone": 2})
    assert (entry.decided, entry.final_output, entry.reviews[0].rubric_score) == (True, None, 5 / 8)


def test_a_draft_is_taken_once_and_cannot_inherit_an_approval(desk_with):
    desk = desk_with()
    assert draft(desk) == draft(desk)
    with pytest.raises(AlreadyDecidedError, match="another draft"):
        draft(desk, output="Anything goes.")
    with pytest.raises(NoSuchItemError):
        desk.entry(2**70)


def test_secrets_are_kept_out_of_drafts_edits_and_notes(desk_with, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "canary-5f1e9a7c3b")
    desk = desk_with()
    number = draft(desk, f"for {secret}", output=f"Use {secret}", subject=secret)
    decide(desk, number, "APPROVE_EDITED", edited=f"Never use {secret}", reason="unsafe", note=secret)
    assert secret not in repr(desk.entry(number))


def test_double_labelling_is_blind_and_gives_the_agreement(project, desk_with):
    desk = desk_with(cases=10, double=1)
    numbers = [entry.number for entry in queued_run(project, desk)]
    for number in numbers:
        decide(desk, number, *(["REJECT"] if number <= 5 else []), reason="other")
    seen = desk.entry(numbers[0]).blind("ben")
    assert (seen.decided, seen.reviews, seen.item.arm, desk.next_for("ana")) == (False, [], None, None)
    with pytest.raises(AlreadyDecidedError):
        decide(desk, numbers[0])
    while number := desk.next_for("ben"):
        decide(desk, number, "REJECT" if number <= 4 else "APPROVE_UNCHANGED", by="ben", reason="other")
    (pair,) = summarise(desk).agreement
    assert (pair.reviewers, pair.items, pair.agreed.value, pair.kappa.value) == (("ana", "ben"), 10, 0.9, 0.8)


def test_a_runs_equal_answers_are_reviewed_once(project, desk_with):
    desk = desk_with(suite={"baseline": {"python": "app.py:shout"}, "repeats": 3})
    assert sorted(entry.item.output for entry in queued_run(project, desk)) == [
        "Q0",
        "Q1",
        "Q2",
        "q0",
        "q1",
        "q2",
    ]
    assert "Queued 0 new" in project.cli("review", "add", out=False).printed


def test_a_sample_is_stable_and_drawn_from_the_cases_asked_for(project, desk_with, db):
    cases = [each | {"expected": "no"} if at % 2 else each for at, each in enumerate(echo_cases(40))]
    desk = desk_with(cases, db)
    runs = [Runs(desk.database).get(project.run(db=db).result["run_id"]) for _ in range(2)]
    assert [queue_run(run, "failed", 5) for run in runs] == [5, 0]
    drawn = sorted(int(entry.item.id[1:]) for entry in waiting(desk))
    assert all(at % 2 for at in drawn)
    assert drawn != [1, 3, 5, 7, 9]


def test_a_langfuse_outage_does_not_roll_back_a_review(project, desk_with, langfuse):
    desk = desk_with(cases=1, suite={"langfuse": True})
    (entry,) = queued_run(project, desk)
    (trace_id,) = {each["traceId"] for each in langfuse.scores if "traceId" in each}
    langfuse.forget_exports()
    langfuse.down()
    decide(desk, entry.number, "REJECT", reason="incorrect", note=f"It said {SECRET_KEY}")
    assert deliver(desk.database, 0.3).backlog[0].pending == 3
    assert desk.entry(entry.number).decided
    langfuse.heal()
    assert not deliver(desk.database, 60).backlog
    assert {
        (each["traceId"], each["name"], each["value"], each.get("comment")) for each in langfuse.scores
    } == {
        (trace_id, "human.decision", "REJECT", "It said ${LANGFUSE_SECRET_KEY}"),
        (trace_id, "human.approved", 0, None),
        (trace_id, "human.reason", "incorrect", None),
    }


def test_the_export_keeps_text_as_text(project, desk_with):
    desk = desk_with(rubric=RUBRIC)
    decide(
        desk,
        draft(desk, output='=2*21\n"x", y'),
        "REJECT",
        reason="unsafe",
        note="@me",
        marks={"facts": 0, "tone": 2},
    )
    assert project.cli("review", "export", "out.csv", out=False).code == 0
    with (project.folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["output"], row["note"], row["mark.facts"], row["action"]) == (
        '\'=2*21\n"x", y',
        "'@me",
        "0",
        "REJECT",
    )
    assert json.loads(project.cli("review", "status", "--json", out=False).printed)["reasons"] == {
        "unsafe": 1
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cases.jsonl", '{"input": "q0", "expected": "q0"}'),
        ("cases.json", '[\r\n  {"input": "q0", "expected": "q0"}\r\n]\r\n'),
        ("cases.csv", "\ufeffMy cases\r\nInput;Expected output;topic\r\nq0;q0;misc\r\n"),
        ("cases.tsv", "id\tinput\texpected\tmetadata\nc0\tq0\tq0\t\n"),
        ("cases.yaml", "# Ours\n  - input: q0\n    expected: q0\n"),
    ],
)
def test_a_corrected_failure_becomes_a_case_in_any_format(project, desk_with, name, text):
    desk = desk_with(suite={"dataset": name})
    (project.folder / name).write_text(text, newline="")
    asked, correct = 'Is "it"; free,\nor not?', "no: it costs 5 €"
    number = draft(desk, input=asked, metadata={"topic": "returns", "subject": "u1"})
    decide(desk, number, "APPROVE_EDITED", edited=correct, reason="incorrect")
    assert "Added 1 case" in project.cli("review", "to-cases", out=False).printed
    with load_dataset(project.folder / name, Columns()) as dataset:
        old, new = dataset
    assert (old.input, new.input, new.expected, new.metadata) == ("q0", asked, correct, {"topic": "returns"})
    assert "asks the same" in add_cases(desk, [desk.entry(number)]).left_out[number]


def test_a_case_that_no_check_could_score_is_left_out_until_it_has_an_expected_answer(desk_with):
    desk = desk_with()
    entry = decide(desk, draft(desk), "REJECT", reason="incorrect")
    assert (
        "needs an expected answer, and there is none. Type one"
        in add_cases(desk, [entry]).left_out[entry.number]
    )
    assert len(add_cases(desk, [entry], expected="14 days").case_ids) == 1


def test_a_failure_added_as_critical_rejects_the_next_run_that_repeats_it(project, desk_with):
    app = {"python": "app.py:echo"}
    desk = desk_with(60, suite={"baseline": app})
    decide(desk, draft(desk), "APPROVE_EDITED", edited="Within 14 days.", reason="incorrect")
    project.cli("review", "to-cases", "--critical", out=False)
    ran = project.run()
    assert (ran.result["verdict"], ran.gate("critical")["passed"]) == ("REJECT", False)


def test_the_test_split_never_becomes_a_tuning_case(project, desk_with):
    held_out = {"id": "t", "input": "What is the refund period?", "expected": "14 days", "split": "test"}
    desk = desk_with([*echo_cases(2), held_out])
    before = (project.folder / "cases.jsonl").read_text()
    entries = [
        desk.entry(draft(desk, input="what is the refund period")),
        desk.entry(draft(desk, "d2", split="test")),
    ]
    added = add_cases(desk, entries, expected="14 days")
    assert ["test split" in why for why in added.left_out.values()] == [True, True]
    assert (project.folder / "cases.jsonl").read_text() == before
