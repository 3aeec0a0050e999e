"""`prune`: what goes, what stays, and that nothing is scored on what is gone."""

import json

import pytest
from sqlalchemy import select

from gatewright.core.browser import BrowserRecord, Write
from gatewright.core.trial import Trial
from gatewright.monitor.rounds import Monitor
from gatewright.retention import emptied
from gatewright.review.desk import NoSuchItemError
from gatewright.review.summary import summarise
from gatewright.store import tables
from tests.support.desks import decide, waiting
from tests.support.monitors import send, stream
from tests.support.server import completion, rejection


def answer(seen):
    return rejection(400, f"cannot do {seen.prompt}") if "fail" in seen.prompt else completion(seen.prompt)


def cases():
    asked = {"ana": ["ana-secret one", "ana-secret fail"], "ben": ["ben-secret two"]}
    return [
        {
            "id": f"{subject[0]}{at}",
            "input": input,
            "expected": input,
            "metadata": {"subject": f"{subject}-id"},
        }
        for subject, inputs in asked.items()
        for at, input in enumerate(inputs)
    ]


@pytest.fixture(params=["sqlite", "postgresql"])
def stored(request, project, serve, langfuse, open_desk, monkeypatch):
    """A run whose export waits, its cache, and drafts: all about two people."""
    if request.param == "postgresql":
        monkeypatch.setenv("GATEWRIGHT_DB", request.getfixturevalue("postgres_url"))
    langfuse.fail(401)
    model = serve(answer).model()
    project.suite(cases(), baseline=model, candidate=model | {"version": 2}, langfuse=True)
    assert project.cli("run", "--cache", out=False).code == 1
    desk = open_desk()
    for number, name in enumerate(["ana", "ben", "ana"]):
        secret = f"{name}-secret"
        entry = desk.post_draft(
            f"d{number}", f"{name}-id", input=secret, output=secret, trace_id=f"{number:032x}"
        )
        if number < 2:
            decide(
                desk,
                entry.number,
                "APPROVE_EDITED",
                by="rev",
                edited=f"{secret}!",
                note=secret,
                reason="tone",
            )
    return desk


def everything(project, desk):
    with desk.database.read() as connection:
        rows = [str(connection.execute(select(table)).all()) for table in tables.metadata.tables.values()]
    files = (path for path in (project.folder / ".gatewright").rglob("*") if path.is_file())
    return "".join(rows) + "".join(path.read_bytes().decode("latin-1") for path in files)


def prune(project, *options):
    ran = project.cli("prune", "--json", *options, out=False)
    assert ran.code == 0, ran.printed
    return json.loads(ran.printed)


def test_it_only_shows_what_it_would_remove_unless_told(project, stored):
    reach = prune(project, "--subject", "ana-id")
    assert (reach["runs"], reach["cases"], reach["review_items"], reach["removed"]) == (1, 2, 2, False)
    assert prune(project, "--subject", "ana-id") == reach
    assert "--yes" in project.cli("prune", "--older-than", "0", out=False).printed
    assert "ana-secret" in everything(project, stored)


def test_a_subjects_content_goes_and_the_rest_stays(project, stored):
    before = project.cli("report")
    prune(project, "--subject", "ana-id", "--yes")
    after = project.cli("report")
    left = everything(project, stored) + (after.out / "report.html").read_text()
    assert ("ana-secret" in left, "ana-id" in left, "ben-secret" in left) == (False, False, True)
    assert (after.result["arms"], after.result["verdict"]) == (before.result["arms"], "REJECT")
    assert after.scores == before.scores
    kept = {entry.item.id: entry.reviews[0] for entry in stored.decided()}
    assert (kept["d0"].edited, kept["d0"].distance, kept["d1"].edited) == (
        None,
        pytest.approx(1 / 11),
        "ben-secret!",
    )
    assert prune(project, "--subject", "ana-id")["cases"] == 0


def test_age_spares_what_is_newer(project, stored):
    assert not any(prune(project, "--older-than", "1d").values())
    totals = summarise(stored)
    prune(project, "--older-than", "0", "--yes")
    assert "-secret" not in everything(project, stored)
    assert summarise(stored) == totals


def test_a_dropped_drafts_number_is_never_anothers(project, stored):
    prune(project, "--subject", "ana-id", "--yes")
    assert stored.post_draft("d2", input="Again", output="Hello").number > 3
    assert stored.counts() == {"open": 1, "decided": 2}
    with pytest.raises(NoSuchItemError):
        stored.entry(3)


def test_a_subject_is_never_stored_and_all_that_monitoring_keeps_of_it_goes(
    project, watching, serve, open_desk
):
    judge = serve(lambda seen: json.dumps({"reason": "ana-secret", "label": "fail"}))
    watch = watching([{"judge": "Is right.", **judge.model(price={"input": 0, "output": 0})}], judge_sample=1)
    desk, said = open_desk(), {"input": "ana-secret", "output": "ana-secret"}
    send(watch, stream(40, **said, subject="ana-id", tools=[{"name": "find", "arguments": "ana-secret"}]))
    desk.post_draft("d1", **said, metadata={"subject": "ana-id"})
    assert len(Monitor(watch).round().alerts) == 1
    for entry in waiting(desk)[::10]:
        decide(desk, entry.number, "REJECT", by="rev", reason="other")
    Monitor(watch).round()
    assert "ana-id" not in everything(project, desk)
    assert prune(project, "--subject", "ana-id", "--yes")["review_items"] == 41
    assert "ana-secret" not in everything(project, desk)
    assert Monitor(watch).round().status.outcome == "breach"


def test_what_a_browser_submitted_goes_too():
    writes = (Write("POST", "https://shop.example/ana", {"name": "ana"}),)
    browser = BrowserRecord("live", held=writes, sent=writes, verified=True, screenshot="ana.png")
    trial = Trial(
        case_id="c", arm="candidate", scores={}, passed={}, quality=1, accepted=True, browser=browser
    )
    kept = emptied.trial(trial).browser
    assert ("ana" in repr(kept), len(kept.sent), kept.verified) == (False, 1, True)


def test_a_running_server_forgets_what_is_pruned(project, serve, serve_site):
    project.suite(cases(), candidate=serve(answer).model()).run()
    client = serve_site().client()
    address = "/api/compare?baseline=last&candidate=last"
    assert "ana-secret" in client.get(address).text
    prune(project, "--subject", "ana-id", "--yes")
    for each in (address, address.removeprefix("/api")):
        assert "ana-secret" not in client.get(each).raise_for_status().text


def test_a_pruned_answer_is_missing_evidence_and_no_score(project, serve):
    project.suite(2, candidate=serve().model(), checks=[{"contains": "sorry", "negate": True}])
    assert project.run().code == 0
    prune(project, "--older-than", "0", "--yes")
    assert project.run(rescore="last").code == 3
    assert (
        "Queued 0"
        in project.cli(
            "review",
            "add",
            json.loads((project.folder / "out0/result.json").read_text())["run_id"],
            out=False,
        ).printed
    )


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ([], "--older-than"),
        (["--older-than", "soon"], "90d"),
        (["--subject", "ana", "--yes"], "no store here"),
    ],
)
def test_a_call_that_would_remove_nothing_by_mistake_is_refused(project, options, said):
    ran = project.cli("prune", *options, out=False)
    assert (ran.code, said in ran.printed) == (2, True)
