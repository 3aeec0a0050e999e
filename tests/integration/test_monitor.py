"""Records in, and what is said of them."""

import json
from concurrent.futures import ThreadPoolExecutor
from time import time

import pytest
from sqlalchemy import select

from gatewright.core.errors import EvidenceError, InputError
from gatewright.core.review import subject_key
from gatewright.monitor.alerts import look_and_alert
from gatewright.monitor.figures import RECORDS, Figures
from gatewright.monitor.rounds import Monitor
from gatewright.monitor.status import Scope, freeze
from gatewright.monitor.tallies import DAY, HOUR, between
from gatewright.store.outbox import Outbox, outbox_row
from gatewright.store.tables import production_records
from tests.support.desks import waiting
from tests.support.monitors import CITES, finding, send, stream


@pytest.fixture(params=["sqlite", "postgres"])
def db(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None


def test_records_count_once_however_many_send_them(watching, db):
    watches, records = [watching(db=db) for _ in range(3)], stream(300, good=0.95)
    with ThreadPoolExecutor() as pool:
        taken = list(pool.map(lambda watch: send(watch, records + records[:5]), watches))
    assert sum(each.new for each in taken) == 300
    accepted = finding(Monitor(watches[0]).round().status, "accepted")
    assert (accepted.count, accepted.value) == (
        300,
        sum("[source]" in each["output"] for each in records) / 300,
    )


def test_any_period_is_summed_exactly(watching, db):
    watch, now = watching(db=db), int(time())
    times = [now - 37 * step for step in range(400)]
    send(watch, [each | {"timestamp": at} for each, at in zip(stream(400), times, strict=True)])
    with watch.database.read() as connection:
        for start, end in [
            (now - 9000.5, now + 1),
            (now - 100, now - 20),
            (now - DAY, now - 4000),
            (now, now),
        ]:
            counted = Figures.sum(between(connection, "shop", start, end).values()).amount(RECORDS)
            assert counted == sum(start <= at < end for at in times)


def test_checks_see_what_the_store_never_does(watching):
    watch = watching([{"regex": r"\d{4}-\d{4}", "negate": True}], suite={"redact": [r"\d{4}-\d{4}"]})
    send(
        watch,
        [{"id": f"1111-222{n}", "output": "Card 1234-5678", "subject": "u1", "m": "\0"} for n in (1, 2)],
    )
    with watch.database.read() as connection:
        rows = connection.execute(select(production_records)).all()
    assert [row.subject for row in rows] == [subject_key("u1")] * 2
    assert "1234-5678" not in str(rows)
    assert "1111-222" not in str(rows)
    assert finding(Monitor(watch).round().status, "accepted").value == 0


def test_a_check_applies_only_where_it_can(watching):
    watch = watching(["equals", {"tools": ["search"]}], objectives={"equals": 0.5})
    send(watch, [*stream(40), *stream(10, seed=1, expected="no")])
    done = Monitor(watch).round()
    assert (finding(done.status, "equals").count, done.exit_code) == (10, 3)
    assert "scored by tools" in done.status.notes[0]


@pytest.mark.parametrize(
    ("records", "code"),
    [([], 3), (stream(10), 3), (stream(100), 0), (stream(100, good=0.85), 3), (stream(100, good=0.5), 1)],
)
def test_a_canary_passes_only_on_evidence(watching, records, code):
    send(watch := watching(), records)
    assert Monitor(watch).round().exit_code == code


def test_a_check_that_crashes_is_never_green(project, watching):
    project.write("own.py", "def check(output, case):\n    raise OSError\n")
    send(watch := watching([{"python": "own.py:check"}]), stream(50))
    assert finding(Monitor(watch).round().status, "scored").standing == "breach"


def test_a_canary_sees_its_own_records_alone(watching):
    watch, now = watching(), time()
    send(watch, stream(2000, release="old", timestamp=now - 100))
    send(watch, stream(60, good=0.4, seed=1, release="new", timestamp=now - 10))
    scopes = [Scope(), Scope(release="old"), Scope(release="new"), Scope(now - 11), Scope(release="nwe")]
    rounds = [Monitor(watch, scope).round() for scope in scopes]
    assert [each.exit_code for each in rounds] == [0, 0, 1, 1, 3]
    assert not any(each.alerts for each in rounds)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("completion", {"output": " "}),
        ("completion", {"status": "timeout"}),
        ("valid_output", {"output": "{"}),
        ("attribution", {"model": None}),
        ("telemetry", {"usage": None}),
        ("fallback", {"fallback_depth": 1}),
        ("cost", {"cost_usd": 0.1}),
        ("p95", {"latency_ms": 9000}),
    ],
)
def test_each_objective_is_breached_by_its_own_fault(watching, name, fields):
    watch = watching([{"json_schema": {"type": "object"}}], objectives={"accepted": None})
    sound = {"output": "{}", "model": "m", "usage": {"input_tokens": 3}, "fallback_depth": 0}
    send(watch, stream(300, timestamp=time() - 2 * DAY, **sound))
    send(watch, stream(100, seed=1, **sound))
    assert Monitor(watch).round().exit_code == 0
    send(watch, stream(100, seed=2, **sound | fields))
    assert [each.name for each in Monitor(watch).round().status.findings if each.standing == "breach"] == [
        name
    ]


def test_silence_and_an_old_outbox_are_breaches(watching):
    send(watch := watching(), stream(50))
    Outbox(watch.database).add([[outbox_row("somewhere", None, "scores", 1, b"{}")]])
    assert look_and_alert(watch, time())[1] == []
    assert look_and_alert(watch, time() + 2 * HOUR)[1][0].topics == ["silence", "sync_age"]


def test_drift_names_the_model_and_prompt(watching):
    watch = watching()
    with pytest.raises(EvidenceError, match="too few"):
        freeze(watch, time(), Scope())
    send(watch, stream(400, good=0.8, model="a", prompt_version="v1"))
    freeze(watch, time(), Scope())
    assert Monitor(watch).round().exit_code == 0
    send(watch, stream(60, good=0.3, seed=1, model="a", prompt_version="v2"))
    drifted = {
        (each.name, each.prompt) for each in Monitor(watch).round().status.drift if each.standing == "breach"
    }
    assert drifted == {("accepted", "v2"), ("cites", "v2")}


def test_a_flood_of_failures_leaves_room_for_samples(watching, open_desk):
    watch = watching([CITES | {"gate": True}], review_cap=20, review_sample=0.02)
    send(watch, stream(100, good=0))
    send(watch, stream(1000, seed=1))
    causes = [entry.item.cause for entry in waiting(open_desk())]
    assert len(causes) == 25
    assert causes[:3] == ["sample"] * 3
    assert "failed the gate cites" in causes
    assert Monitor(watch).round().status.unqueued >= 75


def test_a_growing_file_counts_each_record_once(project, watching):
    path, lines = project.folder / "log.jsonl", [json.dumps(each) + "\n" for each in stream(60)]
    monitor = Monitor(watching(file="log.jsonl"), once=False)
    assert "no such file" in monitor.gather().problems[0]
    steps = [
        ("".join(lines[:20]) + lines[20][:9], (20, 0, 0)),
        ("".join(lines[:40]), (20, 0, 0)),
        ("".join(lines[:40]) + '{oops\n{"output": "no id"}\n' + lines[40], (1, 0, 2)),
        ("".join(lines[35:]), (19, 6, 0)),
    ]
    for text, counts in steps:
        path.write_text(text)
        gathered = monitor.gather()
        assert (gathered.new, gathered.repeated, gathered.invalid) == counts
    assert monitor.round().status.records == 60


@pytest.mark.parametrize(
    ("record", "said"),
    [
        ({"id": "x", "ouput": "Hi"}, "needs an `output`"),
        ({"id": "x", "output": "Hi", "timestamp": "2999-01-01T00:00:00Z"}, "in the future"),
        ({"id": "x", "output": "Hi", "cost_usd": -1}, "`cost_usd`"),
    ],
)
def test_an_invalid_line_is_named_and_never_green(project, watching, record, said):
    project.jsonl("log.jsonl", [*stream(50), record])
    done = Monitor(watching(file="log.jsonl")).round()
    assert (done.exit_code, done.status.records) == (3, 50)
    assert done.gathered.problems[0].startswith("log.jsonl:51: ")
    assert said in done.gathered.problems[0]


def test_an_unknown_objective_is_an_error(watching):
    with pytest.raises(InputError, match="Did you mean 'cites'"):
        watching(objectives={"cite": 0.9})


def test_langfuse_gives_each_finished_root_once(watching, langfuse, open_desk):
    reply = json.dumps({"role": "assistant", "content": "Yes [source]"})
    for _ in range(120):
        langfuse.add_observation(input='{"q": 1}', output=reply, model="m", release="r1", totalCost=0.5)
    langfuse.add_observation(output="inner", isRootObservation=False)
    langfuse.add_observation(output="a run", environment="sdk-experiment")
    running = langfuse.add_observation(level="ERROR", endTime=None)
    monitor = Monitor(watching(langfuse={}, review_sample=1), Scope(release="r1"))
    done = monitor.round()
    assert (done.gathered.new, done.exit_code, finding(done.status, "cost").value) == (120, 0, 0.5)
    item = waiting(open_desk())[0].item
    assert (item.input, item.output, len(item.trace_id)) == ({"q": 1}, "Yes [source]", 32)
    running["endTime"] = running["startTime"]
    langfuse.fail(401)
    assert monitor.round().exit_code == 3
    assert monitor.gather().new == 1
