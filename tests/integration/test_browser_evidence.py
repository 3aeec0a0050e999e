"""What a run is evidence of, wherever its trials go. A Python target stands in for the browser."""

import json
from xml.etree import ElementTree

import pytest

from gatewright.core.errors import InputError
from gatewright.experiment.comparison.compare import compare
from gatewright.experiment.stored.importing import import_run
from gatewright.experiment.workspace import Workspace
from gatewright.reports import ARTIFACTS
from gatewright.targets.python.target import PythonTarget
from tests.support.project import Ran

APP = """
def answer(input):
    if input == "q8":
        raise RuntimeError("no such button")
    return "poor" if input in ("q6", "q7") else input
"""
FLOW = {"python": "app.py:answer"}


@pytest.fixture
def run_as(repository, monkeypatch):
    repository.project.suite(2, candidate=FLOW)
    repository.commit({"app.py": APP})

    def run(kind, **options):
        monkeypatch.setattr(PythonTarget, "evidence", kind)
        return repository.project.run(**options)

    return run


def test_every_artifact_names_the_evidence_and_the_commit(run_as, repository):
    ran, commit = run_as("dry-run"), repository.git("rev-parse", "HEAD")
    for name in ARTIFACTS:
        text = (ran.out / name).read_text()
        assert "dry-run" in text and commit[:12] in text, name
    assert [trial["evidence"] for trial in ran.trials] == [ran.result["evidence"]] * 2
    assert "no proof that the live site works" in (ran.out / "report.md").read_text().split("\n\n")[1]
    assert ElementTree.parse(ran.out / "junit.xml").find("testsuite").get("name").endswith("[dry-run]")


def test_a_run_without_a_browser_claims_none(run_as):
    ran = run_as(None)
    assert ran.result["evidence"] is None
    assert "browser_reliability" not in [gate["name"] for gate in ran.result["gates"]]


@pytest.mark.parametrize("changed", ["app.py", "helper/new.py"])
def test_a_changed_or_untracked_file_is_said_but_not_an_earlier_runs(run_as, project, changed):
    run_as("live")
    assert not run_as("live").result["evidence"]["dirty"]
    project.write(changed, APP + "# edited\n")
    ran = run_as("live")
    assert ran.result["evidence"]["dirty"]
    assert "with uncommitted changes" in (ran.out / "report.html").read_text()


def test_saved_trials_keep_their_kind_and_commit(run_as, repository, project):
    first = run_as("dry-run").result
    later = repository.commit()
    kept = first["evidence"] | {"taken_from": first["run_id"]}
    rescored = run_as("live", rescore=first["run_id"]).result
    assert (rescored["evidence"], rescored["git_sha"]) == (kept, later)
    project.suite(2, candidate={"run": rescored["run_id"]})
    assert run_as("live").result["evidence"] == kept


def test_a_resumed_run_is_no_stronger_or_newer_than_its_first_part(run_as, repository):
    first = run_as("replay").result
    later = repository.commit()
    resumed = run_as("dry-run", resume=first["run_id"]).result
    assert resumed["evidence"] == first["evidence"] | {"further_commits": [later]}


@pytest.mark.parametrize(
    ("kinds", "claimed"),
    [(("live", "dry-run"), "dry-run"), (("replay", "live"), "replay"), (("live", None), None)],
)
def test_a_comparison_is_as_weak_as_its_weaker_side(run_as, project, kinds, claimed):
    ids = [run_as(kind).result["run_id"] for kind in kinds]
    compare(*ids, Workspace(project.folder, out=project.folder / "compared"))
    result = Ran(0, project.folder / "compared").result
    assert (result["evidence"] or {}).get("kind") == claimed
    assert result["arms"]["baseline"]["evidence"]["kind"] == kinds[0]


def test_an_import_keeps_the_evidence_and_refuses_an_upgrade(run_as, project):
    ran = run_as("dry-run")
    written = (file := ran.out / "result.json").read_text()
    with Workspace(project.folder, "other.db") as other:
        file.write_text(written.replace('"dry-run"', '"live"'))
        with pytest.raises(InputError, match="`evidence` cannot be"):
            import_run(ran.out, other.database)
        file.write_text(written)
        imported = other.runs.get(import_run(ran.out, other.database).run_id)
    assert imported.result.evidence.kind == "dry-run"
    assert imported.result.evidence.commit == json.loads(written)["git_sha"]


@pytest.mark.parametrize(
    ("gates", "failed"),
    [
        ({"text_quality": 0.75}, ["browser_reliability", "completion"]),
        ({"text_quality": 0.8, "browser_reliability": 0.85}, ["text_quality"]),
        ({"text_quality": 0.75, "browser_reliability": 0.85}, []),
    ],
)
def test_reliability_is_apart_from_text_quality(run_as, project, gates, failed):
    project.suite(9, candidate=FLOW, gates=gates)
    ran = run_as("dry-run")
    figures = {"tried": 9, "got_through": 8, "reliability": 8 / 9, "text_scored": 8, "text_quality": 0.75}
    assert ran.result["arms"]["candidate"]["browser"] == figures
    assert [gate["name"] for gate in ran.result["gates"] if not gate["passed"]] == failed
    assert ran.code == bool(failed)
    assert "8 of 9 flows got through" in (ran.out / "report.md").read_text().replace("/", " of ")
