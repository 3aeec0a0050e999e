"""The judge's sample and budget, and what people add to them."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatewright.monitor.rounds import Monitor
from gatewright.review.labels import labels_for
from gatewright.store.tables import production_records
from tests.support.desks import decide, waiting
from tests.support.monitors import CITES, finding, send, stream
from tests.support.server import rejection

PASS, FAIL = (json.dumps({"reason": "As I see it.", "label": label}) for label in ("pass", "fail"))
# A call costs two cents.
PRICE = {"input": 0, "output": 4000}


@pytest.fixture
def judge(serve):
    server = serve(lambda seen: PASS if "[source]" in seen.prompt else FAIL)
    server.check = {"judge": "Is helpful.", **server.model(price=PRICE, params={"max_tokens": 5})}
    return server


def test_gate_failures_are_judged_outside_the_sample(watching, judge):
    watch = watching([CITES | {"gate": True}, judge.check], daily_budget_usd=10)
    send(watch, stream(1000, good=0.9))
    status = Monitor(watch).round().status
    sample = finding(status, "judged")
    assert 30 <= sample.count <= 70
    assert sample.value > 0.75
    assert status.judge.outside_sample > 70
    assert status.judge.passed_outside_sample == 0
    Monitor(watch).round()
    assert len(judge.seen) == sample.count + status.judge.outside_sample


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_several_monitors_share_one_budget(watching, judge, store, request):
    db = request.getfixturevalue("postgres_url") if store == "postgres" else None
    watches = [watching([judge.check], db, judge_sample=1, daily_budget_usd=0.3) for _ in range(3)]
    send(watches[0], stream(100))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda watch: Monitor(watch).round(), watches * 2))
    done = Monitor(watches[0]).round()
    assert 12 <= len(judge.seen) <= 15
    assert done.status.judge.spent_today_usd == pytest.approx(0.02 * len(judge.seen))
    assert (done.status.judge.waiting, done.exit_code) == (100 - len(judge.seen), 3)


@pytest.mark.parametrize(
    ("reply", "cause"), [(FAIL, "the judge failed it"), ("Hm.", "the judge gave no verdict")]
)
def test_a_judges_failure_goes_to_people_and_its_outage_does_not(watching, judge, open_desk, reply, cause):
    watch = watching([judge.check], suite={"retries": 0}, judge_sample=1, review_sample=0)
    send(watch, stream(3))
    judge.script = lambda seen: rejection(503)
    done = Monitor(watch).round()
    assert "wait for the judge" in done.gathered.problems[0]
    assert (done.status.judge.waiting, waiting(open_desk())) == (3, [])
    judge.script = lambda seen: reply
    Monitor(watch).round()
    assert [(each.item.cause, *each.item.judgements) for each in waiting(open_desk())] == [
        (cause, "judge")
    ] * 3


def test_decisions_give_approval_and_rejections_get_the_judge(watching, judge, open_desk):
    watch = watching([judge.check], judge_sample=0, review_sample=1)
    send(watch, stream(3))
    desk = open_desk()
    desk.post_draft("d1", input="Hi", output="Go away")
    draft, first, second, third = (each.number for each in waiting(desk))
    decide(desk, draft, "REJECT", reason="tone")
    decide(desk, first, "APPROVE_EDITED", edited="Something else", reason="incorrect")
    decide(desk, second)
    decide(desk, third)
    Monitor(watch).round()
    status = Monitor(watch).round().status
    assert (finding(status, "approval").count, finding(status, "approval").value) == (4, 0.5)
    assert (status.records, status.judge.outside_sample, len(judge.seen)) == (3, 2, 2)
    assert finding(status, "verdicts").count == 0


def test_content_that_is_pruned_during_a_call_stays_away(watching, judge, open_desk):
    watch = watching([judge.check], judge_sample=1, review_sample=0)

    def prune_and_fail(seen):
        with watch.database.write() as connection:
            connection.execute(production_records.update(), {"content": ""})
        return FAIL

    judge.script = prune_and_fail
    send(watch, stream(1))
    Monitor(watch).round()
    with watch.database.read() as connection:
        assert connection.execute(production_records.select()).one().content == ""
    assert waiting(open_desk()) == []
    assert send(watch, stream(1)).new == 0


def test_the_judges_misses_count_in_full_among_the_labels(project, watching, judge, open_desk):
    """All answers are bad, and it sees that in some. What it sends to review shows only those."""
    watch = watching([judge.check], judge_sample=1, review_sample=0.2, daily_budget_usd=10)
    send(watch, stream(200, good=0.67))
    Monitor(watch).round()
    desk = open_desk()
    sample = ["[source]" not in each.item.output for each in waiting(desk) if each.item.cause == "sample"]
    for entry in waiting(desk):
        decide(desk, entry.number, "REJECT", reason="incorrect")

    def caught(*options):
        project.cli("review", "labels", "labels.jsonl", *options, out=False)
        rows = [json.loads(line) for line in (project.folder / "labels.jsonl").read_text().splitlines()]
        assert all(desk.entry(row["review_item"]).item.id == row["id"] for row in rows)
        return sum(row["judge"] == "fail" for row in rows) / len(rows)

    assert caught() == sum(sample) / len(sample) < caught("--all") - 0.2


def test_the_sample_for_people_has_verdicts_until_the_judge_is_changed(watching, judge, open_desk):
    watch = watching([judge.check])
    send(watch, stream(1000))
    Monitor(watch).round()
    desk = open_desk()
    for entry in waiting(desk):
        decide(desk, entry.number)
    assert {label.judge for label in labels_for(desk, None)} == {True}
    watching([judge.check | {"judge": "Is brief."}])
    assert {label.said for label in labels_for(open_desk(), None)} == {None}
