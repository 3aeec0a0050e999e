"""The JSON API, over a real socket."""

import csv
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.web import post_draft

APPROVE = {"action": "APPROVE_UNCHANGED"}


@pytest.fixture
def site(compared, serve_site):
    return serve_site()


def decide(site, number, by="ana", **fields):
    return site.client(by).post(f"/api/review/items/{number}/decision", json=APPROVE | fields)


def pages(client, path, listed, cursor, **params):
    while True:
        page = client.get(path, params=params).json()
        yield page[listed]
        if page["next"] is None:
            return
        params[cursor] = page["next"]


def test_runs_are_filtered_and_paged(project, compared, site):
    ids = [each.result["run_id"] for each in (compared, project.run(), project.run(lane="smoke"))]
    client = site.client("reader")

    def listed(**params):
        return [
            [run["run_id"] for run in page] for page in pages(client, "/api/runs", "runs", "before", **params)
        ]

    assert listed(size=2) == [[ids[2], ids[1]], [ids[0]]]
    assert (listed(lane="smoke"), listed(suite="other")) == ([[ids[2]]], [[]])


def test_a_run_and_its_trials_are_those_of_the_artifacts(compared, site):
    client, path = site.client("reader"), f"/api/runs/{compared.result['run_id']}"
    assert client.get(path).json() == compared.result | {"artifacts": None}
    found = list(pages(client, f"{path}/trials", "cases", "after", size=3))
    assert [len(page) for page in found] == [3, 3]
    outputs = [trial["output"] for page in found for case in page for trial in case["trials"]]
    assert outputs == [trial["output"] for trial in compared.trials]
    worse = client.get(f"{path}/trials?only=worse").json()["cases"]
    assert [each["case"]["input"] for each in worse] == ["q0", "q1"]
    assert client.get("/api/runs/none").status_code == 404


def test_two_runs_are_compared_and_a_file_is_no_run(project, compared, site):
    project.suite(6, name="shop", candidate={"python": "old.py:answer"}).run()
    client, sides = site.client("reader"), {"baseline": compared.result["run_id"], "candidate": "last"}
    comparison = client.get("/api/compare", params=sides).json()["comparison"]
    assert (comparison["wins"], comparison["losses"], comparison["ties"]) == (2, 0, 4)
    assert client.get("/api/compare", params=sides | {"baseline": "cases.jsonl"}).status_code == 404


def test_an_item_is_blind_until_both_have_decided(project, compared, serve_site):
    project.suite(6, name="shop", candidate={"python": "new.py:answer"}, review={"double": 1})
    site = serve_site()
    ben = site.client("ben")
    assert ben.post("/api/runs/last/review", json={"only": "worse"}).json() == {"added": 4}
    assert decide(site, 1).json()["item"]["arm"] is None
    listed = [each for page in pages(ben, "/api/review/items", "items", "before", size=3) for each in page]
    for entry in (*listed, ben.get("/api/review/items/1").json()):
        assert (entry["item"]["arm"], entry["item"]["run_id"], entry["reviews"]) == (None, None, [])
    assert (len(listed), "ana" in ben.get("/api/review/export.csv").text) == (4, False)
    done = decide(site, 1, "ben").json()
    assert [review["reviewer"] for review in done["reviews"]] == ["ana", "ben"]
    assert done["item"]["run_id"] == compared.result["run_id"]


def test_of_two_reviewers_at_once_one_wins(site):
    number = post_draft(site.client("app")).json()["number"]
    with ThreadPoolExecutor() as pool:
        replies = pool.map(lambda by: decide(site, number, by).status_code, ["ana", "ben"])
    assert sorted(replies) == [200, 409]


def test_a_decision_cannot_name_its_reviewer_or_skip_its_reason(site):
    post_draft(site.client("app"))
    for fields, where in [({"reviewer": "ben"}, "reviewer"), ({"action": "REJECT"}, "reason")]:
        reply = decide(site, 1, **fields)
        assert (reply.status_code, reply.json()["where"]) == (422, where)
    assert decide(site, 2).status_code == 404


def test_a_draft_is_edited_polled_exported_and_becomes_a_case(project, site):
    app, ana = site.client("app"), site.client("ana")
    assert post_draft(app).json() == post_draft(app).json() == app.get("/api/drafts/1").json()
    assert [app.get("/api/drafts/1").json()[name] for name in ("state", "output")] == ["open", None]
    assert post_draft(app, output="No.").status_code == 409
    decide(site, 1, action="APPROVE_EDITED", edited="From Monday.", reason="incorrect")
    assert [app.get("/api/drafts/1").json()[name] for name in ("state", "output")] == [
        "approved",
        "From Monday.",
    ]
    summary = ana.get("/api/review/summary").json()
    assert (summary["open"], summary["decided"], summary["reasons"]) == (0, 1, {"incorrect": 1})
    (row,) = csv.DictReader(ana.get("/api/review/export.csv").text.splitlines())
    assert (row["reviewer"], row["edited"]) == ("ana", "From Monday.")
    assert len(ana.post("/api/review/items/1/case").json()["case_ids"]) == 1
    assert (
        json.loads((project.folder / "cases.jsonl").read_text().splitlines()[-1])["expected"]
        == "From Monday."
    )


def test_an_app_cannot_poll_a_runs_answer(site):
    site.client("ana").post("/api/runs/last/review")
    assert site.client("ana").get("/api/review/items/1").status_code == 200
    assert site.client("app").get("/api/drafts/1").status_code == 404


def test_without_a_suite_there_are_runs_and_no_review(project, compared, serve_site):
    (project.folder / "gatewright.yaml").unlink()
    client = serve_site().client()
    assert len(client.get("/api/runs").json()["runs"]) == 1
    assert "no suite" in client.get("/api/review/items").json()["problem"]


def test_postgres_takes_odd_text_and_its_outage_passes(project, compared, serve_site, postgres, postgres_url):
    client = serve_site(postgres_url).client()
    assert post_draft(client, "a\0b", output="\0", subject="\0").json()["id"] == "a\0b"
    assert client.get("/api/runs?suite=%00").status_code == 400
    assert client.get(f"/api/review/items/{10**30}").status_code == 404
    with postgres.stopped():
        reply = client.get("/api/runs")
    assert (reply.status_code, "127.0.0.1" in reply.text) == (503, False)
    assert client.get("/api/runs").status_code == 200


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(project, site):
    client = site.client()
    client.post("/api/runs/last/review")
    post_draft(client)
    existing = {"path.number": 1, "path.run_id": "last", "query.baseline": "last", "query.candidate": "last"}
    lines = (f'"{name}" = {json.dumps(value)}' for name, value in existing.items())
    project.write("schemathesis.toml", "\n".join(["[parameters]", *lines]))
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{site.url}/openapi.json"]
    command += [f"--header=Authorization: Bearer {site.tokens['owner']}", f"--checks={checks}"]
    command += ["--seed=1", "--max-examples=40", "--phases=coverage,fuzzing"]
    command += ["--suppress-health-check=all", "--request-timeout=60"]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert ran.returncode == 0, ran.stdout[-5000:] + ran.stderr[-1000:]
    assert len(client.get("/api/review/items?source=draft").json()["items"]) > 1, "it got past the token"
