"""A run from CI's artifacts, in another store."""

import shutil
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from gatewright.core.errors import EvidenceError, InputError
from gatewright.experiment.stored.importing import import_run
from gatewright.experiment.workspace import Workspace
from gatewright.store.browsing import RunFilter, list_runs
from tests.support.desks import decide, waiting
from tests.support.project import echo_cases


@pytest.fixture
def database(project):
    with Workspace(project.folder, "laptop.db") as workspace:
        yield workspace.database


def zipped(ran):
    return Path(shutil.make_archive(ran.out, "zip", ran.out.parent, ran.out.name))


def edit(file, change):
    file.write_text(change(file.read_text()))


def test_an_imported_run_reports_as_the_original_however_often_it_is_imported(project, compared, database):
    assert [import_run(path, database).added for path in (zipped(compared), compared.out)] == [True, False]
    again = project.cli("report", "--db", "laptop.db")
    assert (again.trials, again.manifest) == (compared.trials, compared.manifest)
    assert again.result | {"artifacts": None} == compared.result | {"artifacts": None}


def test_files_that_passed_through_windows_import_alike(compared, database):
    for file in compared.out.iterdir():
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert import_run(compared.out, database).added


def test_a_case_whose_input_was_redacted_can_be_rescored(project, serve, database):
    cases = [{"id": "a", "input": "I am K-1234", "expected": "Hello"}]
    ran = project.suite(cases, candidate=serve(lambda _: "Hello").model(), redact=[r"K-\d+"]).run()
    assert "K-1234" not in (ran.out / "trials.jsonl").read_text()
    import_run(ran.out, database)
    assert project.run(rescore="last", db="laptop.db").result["arms"]["candidate"]["accepted"] == 1


def test_a_promotion_is_uploaded_reviewed_and_finished(project, serve, serve_site, postgres_url, monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITLAB_CI"):
        monkeypatch.delenv(name, raising=False)
    cases = [case | {"split": "dev" if at < 5 else "test"} for at, case in enumerate(echo_cases(65))]
    arms = {"baseline": serve(lambda seen: seen.prompt if int(seen.prompt[1:]) % 2 else "no").model()}
    project.suite(cases, **arms, candidate=serve().model(), review={"gates": {"approved": 0.9}})
    assert project.cli("dataset", "freeze", out=False).code == 0
    ran, site = project.run(lane="promotion"), serve_site(postgres_url)
    reply = site.client("app").post("/api/imports", content=zipped(ran).read_bytes()).json()
    assert (ran.code, reply.get("run_id")) == (3, ran.result["run_id"]), reply
    assert "Sent to review: 60 answers" in reply["notes"][0]
    for entry in waiting(site.site.desk):
        decide(site.site.desk, entry.number)
    done = project.run(rescore=reply["run_id"], db=postgres_url)
    assert (done.code, done.result["verdict"], done.result["test_split"]["earlier_uses"]) == (0, "PROMOTE", 0)


DAMAGE = {
    "has 11 trials": ("trials.jsonl", lambda text: text[: text.rindex("\n", 0, -1)]),
    "not valid JSON": ("trials.jsonl", lambda text: text[:-20]),
    "case occurs twice": ("trials.jsonl", lambda text: text * 2),
    "no such arm": ("trials.jsonl", lambda text: text.replace('"candidate"', '"other"')),
    "between 0 and 1": ("trials.jsonl", lambda text: text.replace('"quality":0.0', '"quality":7')),
    "field `question`": ("trials.jsonl", lambda text: text.replace('"question"', '"q"')),
    "`run_id`": ("result.json", lambda text: text.replace('"run_id": "', '"run_id": "../')),
    "`started_at`": ("result.json", lambda text: text.replace('"started_at": "', '"started_at": "x')),
    "format 2": ("result.json", lambda text: text.replace('"schema_version": 1', '"schema_version": 2')),
    "suite`": ("manifest.json", lambda text: text.replace("gatewright.yaml", "../other.yaml")),
}


def test_damaged_artifacts_are_refused_and_leave_nothing(compared, database):
    for problem, (name, change) in DAMAGE.items():
        whole = (compared.out / name).read_text()
        edit(compared.out / name, change)
        with pytest.raises(InputError, match=rf"^out0\.zip/{name}.*{problem}"):
            import_run(zipped(compared), database)
        (compared.out / name).write_text(whole)
    assert list_runs(database, RunFilter()) == []


def test_what_is_not_one_runs_artifacts_is_refused(project, compared, database, monkeypatch):
    with ZipFile("two.zip", "w", ZIP_DEFLATED) as two:
        for folder in "ab":
            two.writestr(f"{folder}/result.json", "{}")
    archive = zipped(compared)
    monkeypatch.setattr("gatewright.experiment.stored.importing.MAX_UNPACKED_BYTES", 1000)
    for path, problem in {
        project.folder: "has no result.json",
        compared.out / "report.md": "cannot be read as a zip",
        Path("absent.zip"): "No such file",
        Path("two.zip"): "several runs",
        archive: "larger than the limit",
        project.run(lane="static").out: "no answers of its own",
    }.items():
        with pytest.raises(InputError, match=problem):
            import_run(path, database)


def test_other_evidence_under_a_stored_id_is_refused(compared, database):
    import_run(compared.out, database)
    edit(compared.out / "result.json", lambda text: text.replace('"accepted": 4', '"accepted": 6'))
    with pytest.raises(EvidenceError, match="other evidence"):
        import_run(compared.out, database)


def test_a_run_of_several_candidates_and_a_rescored_run_import(project, serve, database):
    model = serve().model()
    candidates = {"short": model | {"prompt": "{{ input }}"}, "long": model | {"prompt": "Say {{ input }}"}}
    project.suite(4, baseline=model, candidates=candidates, repeats=2).run()
    rescored = project.run(rescore="last")
    import_run(rescored.out, database)
    again = project.run(rescore="last", db="laptop.db")
    assert (len(again.trials), again.scores) == (24, rescored.scores)


def test_a_load_imports(project, serve, database):
    steady = {"name": "steady", "concurrency": 2, "requests": 12}
    project.suite(3, candidate=serve().model(), load={"phases": [steady]})
    ran = project.cli("load")
    assert ran.code == 0, ran.printed
    import_run(ran.out, database)
    assert (len(ran.trials), project.cli("report", "--db", "laptop.db").trials) == (12, ran.trials)
