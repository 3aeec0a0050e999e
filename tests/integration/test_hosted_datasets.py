import json
import time
from datetime import timedelta

import pytest

from gatewright.core.errors import EvidenceError, InputError
from gatewright.core.redaction import Redactor
from gatewright.datasets import dataset_from, load_dataset
from gatewright.hosted.client import Client
from gatewright.hosted.datasets import read_dataset
from gatewright.hosted.transfer import pull, push
from gatewright.suite.environment import Environment

CASES = [
    {"id": "a", "input": "q\u2028é", "expected": 0, "split": "test", "metadata": {"split": "dev", "n": [1]}},
    {"id": 7, "input": {"k": None}, "expected": "", "critical": True, "checks": [{"contains": "x"}]},
    {"input": [{"role": "user", "content": "hi"}], "expected": False},
    {"id": "x" * 300, "input": "no answer"},
]


@pytest.fixture(autouse=True)
def no_waiting(langfuse, monkeypatch):
    """Moves the server's clock on instead."""

    def skip(seconds):
        langfuse.clock_offset += timedelta(seconds=seconds)

    monkeypatch.setattr("gatewright.hosted.client.sleep", skip)
    monkeypatch.setattr("gatewright.hosted.datasets.sleep", skip)


@pytest.fixture
def client(langfuse):
    return Client(Environment(), "here")


@pytest.fixture
def hosted(project, serve):
    """Writes a suite for the dataset `team/qa`, whose model echoes."""

    def suite(**dataset):
        return project.suite(
            dataset={"langfuse": "team/qa"} | dataset, candidate=suite.server.model(), retries=0
        )

    suite.server = serve()
    return suite


def items(number):
    return [{"id": f"i{n}", "input": f"q{n}", "expectedOutput": f"q{n}"} for n in range(number)]


def send(client, cases, name="qa", **options):
    return push(client, dataset_from(cases), name, Redactor({}), **options)


def test_a_run_reads_the_active_items_and_records_their_version(langfuse, hosted):
    made = langfuse.add_dataset("team/qa", [*items(3), {"id": "i1", "status": "ARCHIVED"}])
    first = hosted().run()
    assert (first.code, sorted(trial["case_id"] for trial in first.trials)) == (0, ["i0", "i2"])
    origin = first.manifest["dataset_origin"]
    assert (origin["dataset_id"], origin["name"]) == (made["id"], "team/qa")
    langfuse.add_item("team/qa", id="i0", expectedOutput="other")
    assert hosted(version=origin["version"]).run().result["dataset"] == first.result["dataset"]
    assert hosted().run().result["dataset"] != first.result["dataset"]
    assert all(seen.raw.method == "GET" for seen in langfuse.seen)


@pytest.mark.parametrize("hours", [-3, 3])
def test_edits_between_pages_are_not_seen_whatever_the_clocks(langfuse, client, hours, monkeypatch):
    monkeypatch.setattr("gatewright.hosted.datasets.sleep", time.sleep)
    langfuse.clock_offset = timedelta(hours=hours)
    langfuse.add_dataset("qa", items(120))

    def edit(seen):
        if seen.raw.query.get("page") == "2":
            langfuse.add_item("qa", id="new", input="new")
            langfuse.add_item("qa", id="i0", input="changed")

    langfuse.before_request = edit
    assert {case.input for case in read_dataset(client, "qa")} == {f"q{n}" for n in range(120)}


def test_a_resume_goes_on_with_the_same_cases_and_no_others(langfuse, hosted):
    langfuse.add_dataset("team/qa", items(3))
    first = hosted().run()
    assert (hosted().run(resume="last").code, len(hosted.server.seen)) == (0, 3)
    langfuse.add_item("team/qa", input="new", expectedOutput="new")
    assert "the dataset changed" in hosted().run(resume="last").reason
    again = hosted(version=first.manifest["dataset_origin"]["version"]).run(resume=first.result["run_id"])
    assert (again.code, len(hosted.server.seen)) == (0, 3)


@pytest.mark.parametrize(
    ("dataset", "said"),
    [
        ({"langfuse": "team/q"}, "no dataset 'team/q'"),
        ({"langfuse": ""}, "name is empty"),
        ({"version": "2020-01-01"}, "not a time with a zone"),
        ({"version": 3}, "not a time with a zone"),
        ({"version": "2020-01-01T02:00:00+02:00"}, "at 2020-01-01T00:00:00.000Z: the dataset has no cases"),
        ({"version": "2999-01-01T00:00:00Z"}, "in the future"),
        ({"verison": "x"}, "Did you mean 'version'"),
    ],
)
def test_a_mistake_is_exit_2(langfuse, hosted, dataset, said):
    langfuse.add_dataset("team/qa", items(1))
    ran = hosted(**dataset).run()
    assert ran.code == 2
    assert said in ran.reason


def test_an_outage_or_a_refused_key_is_exit_3_and_a_missing_key_exit_2(langfuse, hosted, monkeypatch):
    langfuse.add_dataset("team/qa", items(101))
    langfuse.down(path="dataset-items", skip=1)
    outage = hosted().run()
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", "sk-lf-wrong")
    refused = hosted().run()
    monkeypatch.delenv("LANGFUSE_SECRET_KEY")
    assert (outage.code, refused.code, hosted().run().code, hosted.server.seen) == (3, 3, 2, [])
    assert "cannot be reached" in outage.reason
    assert "refused the keys" in refused.reason


@pytest.mark.parametrize(
    "check",
    [{"python": "check.py:f"}, "judge", {"equals": "q", "judge": "Good?"}, {"json_schema": "schema.json"}],
)
def test_a_hosted_case_brings_no_code_judge_or_file(langfuse, hosted, project, client, check):
    project.write("check.py", "open('ran', 'w').close()\ndef f(output, case): return True")
    for metadata in ({"gatewright": {"checks": [check]}}, {"checks": [check]}):
        langfuse.add_dataset("team/qa", [items(1)[0] | {"metadata": metadata}])
        ran = hosted().run()
        assert (ran.code, (project.folder / "ran").exists()) == (2, False)
        assert "item 'i0': a case in Langfuse cannot bring" in ran.reason
    with pytest.raises(InputError, match="cannot bring"):
        pull(client, "team/qa", None, project.folder / "pulled.jsonl")
    with pytest.raises(InputError, match="cannot bring"):
        send(client, ["fine", {"input": "q", "checks": [check]}])
    assert "qa" not in langfuse.datasets


def test_items_made_in_langfuse_are_cases(langfuse, client):
    given = [{"split": "Test", "critical": True, "topic": "x"}, {"split": "2024"}, "a remark"]
    langfuse.add_dataset("qa", [{"input": "q", "metadata": each} for each in reversed(given)])
    assert [(case.split, case.critical, case.metadata) for case in read_dataset(client, "qa")] == [
        ("test", True, {"topic": "x"}),
        (None, False, {"split": "2024"}),
        (None, False, {"value": "a remark"}),
    ]


def test_the_static_lane_needs_no_keys_and_says_what_it_skipped(langfuse, hosted, project, monkeypatch):
    langfuse.add_dataset("team/qa", items(3))
    assert "its 3 cases" in hosted().run(lane="static").result["reasons"][1]
    langfuse.seen.clear()
    monkeypatch.delenv("LANGFUSE_SECRET_KEY")
    ran = project.cli("run", "--lane", "static")
    assert (ran.code, ran.result["estimates"], langfuse.seen) == (0, [], [])
    assert "the dataset was not read" in ran.result["reasons"][1]
    project.suite(dataset={"langfuse": "team/qa"}, candidate=hosted.server.model(), checks=["equls"])
    assert "unknown check" in project.run(lane="static").reason


def test_a_suite_of_files_contacts_nobody(langfuse, project, serve):
    ran = project.suite(candidate=serve().model()).run()
    assert (ran.code, ran.manifest["dataset_origin"], langfuse.seen) == (0, None, [])


def test_a_round_trip_keeps_every_field(langfuse, client, tmp_path):
    pushed, original = send(client, CASES), dataset_from(CASES)
    pull(client, "qa", pushed.version, tmp_path / "qa.jsonl")
    assert list(load_dataset(tmp_path / "qa.jsonl")) == list(original)
    read = read_dataset(client, "qa")
    assert read.digest == original.digest
    assert read.origin.item_id("a") == langfuse.items("qa")[-1]["id"]


def test_a_push_is_repeatable_also_after_it_broke_off(langfuse, client):
    langfuse.lose_reply(path="dataset-items", skip=1)
    langfuse.down(path="dataset-items", skip=3)
    with pytest.raises(EvidenceError, match="The 2 cases before"):
        send(client, CASES)
    langfuse.heal()
    assert (send(client, CASES).added, len(langfuse.items("qa"))) == (2, 4)
    langfuse.seen.clear()
    assert (send(client, CASES).unchanged, langfuse.requests("POST", "")) == (4, [])
    assert send(client, CASES, "another").added == 4


def test_a_push_takes_away_what_the_file_no_longer_has(client):
    full, bare = CASES[0] | {"critical": True}, {"id": "a", "input": "new"}
    send(client, [full, CASES[1]])
    assert send(client, [bare]).others == 1
    assert send(client, [bare], prune=True).archived == 1
    for cases in ([bare], [full], CASES[1:], [bare], CASES):
        send(client, cases, prune=True)
        assert read_dataset(client, "qa").digest == dataset_from(cases).digest


def test_pulled_items_are_pushed_back_onto_themselves(langfuse, client, tmp_path):
    langfuse.add_dataset("qa", items(2))
    pull(client, "qa", None, tmp_path / "qa.jsonl")
    send(client, list(load_dataset(tmp_path / "qa.jsonl")))
    assert [item["id"] for item in langfuse.items("qa")] == ["i1", "i0"]


def test_a_pull_replaces_a_file_only_when_told_to(langfuse, client, project):
    langfuse.add_dataset("qa", items(1))
    file = project.write("qa.jsonl", "mine")
    with pytest.raises(InputError, match="--force"):
        pull(client, "qa", None, file)
    assert file.read_text() == "mine"
    assert pull(client, "qa", None, file, force=True).digest == pull(client, "qa", None, file).digest


def test_the_commands_redact_and_round_trip(langfuse, project):
    secrets = {"APP_TOKEN": "canary-token-1", "TENANT": "canary-tenant-2"}
    cases = [{"id": "a", "input": "canary-token-1", "expected": "canary-tenant-2", "ticket": "canary-33"}]
    project.suite(cases, redact=[r"canary-\d+"], candidate={"http": "http://localhost/${TENANT}"})
    pushed = project.cli("dataset", "push", "cases.jsonl", "--name", "team/qa", env=secrets, out=False)
    assert "1 added" in pushed.printed
    assert "Redaction changed 1 case." in pushed.printed
    assert not any(b"canary" in seen.body for seen in langfuse.seen)
    pulled = json.loads(project.cli("dataset", "pull", "team/qa", "--json", out=False).printed)
    assert (pulled["file"], load_dataset(project.folder / "qa.jsonl")[0].input) == (
        "qa.jsonl",
        "${APP_TOKEN}",
    )
    project.suite(dataset={"langfuse": "team/qa", "version": pulled["version"]})
    assert pulled["digest"] in project.cli("dataset", "check", "--json", out=False).printed
    assert "dataset pull" in project.cli("dataset", "freeze", out=False).printed
