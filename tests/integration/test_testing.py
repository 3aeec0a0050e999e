import json
import re
import shutil
import signal
import time
from pathlib import Path
from xml.etree.ElementTree import parse
from zipfile import ZipFile

import jsonschema
import pytest
from ruamel.yaml import YAML

from gatewright.ci.pipeline import Pipeline
from gatewright.ci.testing import passed_for, run_tests
from tests.support.processes import assert_ends

ROOT = Path(__file__).parents[2]
PASS = '<testcase name="a"/>'
FAIL = '<testcase name="b"><failure message="no"/></testcase>'
SKIP = '<testcase name="c"><skipped/></testcase>'


def writes(cases):
    return f"echo '<testsuite>{cases}</testsuite>' > junit.xml"


def service(run="true", **layer):
    return {"paths": ["."], "tests": {"unit": {"run": run, **layer}}}


def run(repository, services=None, layers=None):
    return run_tests(Pipeline.load(), services, layers, repository.folder / "out")


@pytest.mark.parametrize(
    ("command", "code", "reason"),
    [
        (writes(PASS + SKIP), 0, "passed"),
        (writes(PASS + FAIL), 1, "1 failed, although it exited with 0"),
        (writes(PASS) + "; exit 1", 1, "although its report shows no failure"),
        (writes(PASS + "<error/>"), 1, "1 failed"),
        (writes(PASS).replace("<testsuite>", '<testsuite errors="1">'), 1, "1 failed"),
        ("exit 2", 1, "exited with 2"),
        ("kill -9 $$", 1, "got signal 9"),
        (writes(SKIP), 3, "every test was skipped"),
        (writes('<testcase name="a" status="notrun"/>'), 3, "every test was skipped"),
        (writes(""), 3, "shows no test"),
        (writes("") + "; exit 5", 3, "shows no test"),
        ("true", 3, "wrote no report junit.xml"),
        ("echo '<testsuite><testcase/>' > junit.xml", 3, "not whole XML"),
        (": > junit.xml", 3, "not whole XML"),
        ("echo '<html/>' > junit.xml", 3, "not a JUnit report"),
        ("no-such-runner", 3, "was not found"),
    ],
)
def test_exit_code_and_a_fresh_report_must_agree(repository, command, code, reason):
    repository.project.write("junit.xml", f"<testsuite>{PASS}</testsuite>")
    repository.pipeline(services={"app": service(command, junit="junit.xml")})
    report = run(repository)
    assert (report.exit_code, reason in report.reasons[0]) == (code, True), report.reasons
    merged = parse("out/junit.xml").getroot()
    assert (merged.get("failures") == merged.get("errors") == "0") == (code == 0)


def test_one_layers_report_does_not_pass_for_the_next(repository):
    tests = {"unit": {"run": writes(PASS), "junit": "*.xml"}, "e2e": {"run": "true", "junit": "*.xml"}}
    repository.pipeline(services={"app": {"paths": ["."], "tests": tests}})
    lanes = run(repository).lanes
    assert {name: lane.status for name, lane in lanes.items()} == {"unit": "passed", "e2e": "blocked"}


def test_a_missing_requirement_blocks(repository, closed_url, serve):
    up, down = (url.removeprefix("http://") for url in (serve().url, closed_url))
    requires = {"env": "NOT_SET_HERE", "tcp": [up, down], "commands": ["sh", "no-such"]}
    repository.pipeline(services={"app": service("touch ran", requires=requires)})
    report = run(repository)
    assert (report.exit_code, Path("ran").exists()) == (3, False)
    assert (
        report.steps[0].reason
        == f"NOT_SET_HERE is not set; no-such is not installed; nothing listens on {down}"
    )


def test_needs_are_built_first_and_a_failed_build_blocks_dependents(repository):
    services = {
        "app": service("echo test >> order") | {"needs": ["lib"], "build": "echo app >> order"},
        "lib": service("false") | {"build": "echo lib >> order; test ! -e broken"},
        "other": service(),
    }
    repository.pipeline(services=services)
    assert run(repository, ["app"]).exit_code == 0
    assert Path("order").read_text().split() == ["lib", "app", "test"]
    Path("broken").touch()
    report = run(repository, ["app", "other"])
    statuses = {step.name: step.status for step in report.steps}
    assert report.exit_code == 1
    assert statuses == {
        "lib.build": "failed",
        "app.build": "blocked",
        "app.unit": "blocked",
        "other.unit": "passed",
    }


@pytest.mark.parametrize(
    ("layer", "arguments", "said"),
    [
        ({}, ["--layer", "e2e"], "no service has 'e2e' tests"),
        ({}, ["--repair"], "has no `repair`"),
        ({}, ["--since", "nowhere"], "is not a commit"),
        ({"requires": {"tcp": "localhost"}}, [], "host:port"),
    ],
)
def test_an_invalid_call_replaces_an_earlier_result(repository, layer, arguments, said):
    repository.pipeline(services={"app": service()})
    repository.commit()
    assert run(repository).exit_code == 0
    repository.pipeline(services={"app": service(**layer)})
    ran = repository.project.cli("test", *arguments, "--out", "out", out=False)
    assert (ran.code, said in ran.printed) == (2, True), ran.printed
    assert json.loads(Path("out/result.json").read_text())["exit_code"] == 2
    assert not Path("out/junit.xml").exists()


def test_coverage_merges_by_line(repository):
    cobertura = (
        '<coverage><class filename="a.py"><lines><line number="2" hits="3"/></lines></class></coverage>'
    )
    tests = {
        "unit": {"run": r"printf 'SF:a.py\nDA:1,1\nDA:2,0\nDA:3,0\n' > lcov.info", "coverage": "lcov.info"},
        "system": {"run": f"echo '{cobertura}' > cov.xml", "coverage": "cov.xml"},
        "e2e": {"run": "true", "coverage": "cov.xml"},
    }
    repository.project.write("app/a.py", "")
    repository.pipeline(services={"app": {"paths": ["app"], "tests": tests}})
    report = run(repository)
    assert (report.coverage.covered, report.coverage.lines) == (2, 3)
    assert Path("out/coverage.lcov").read_text().startswith("SF:app/a.py\nDA:1,1\nDA:2,3\nDA:3,0\n")
    assert report.notes == ["Coverage of app.e2e is missing: cov.xml: it was not written."]


def test_nothing_kept_or_shown_holds_a_secret_or_a_ci_command(repository):
    script = r"""
        echo "::error::$SIGNING"; mkdir -p shots; echo "$SIGNING" > shots/page.txt
        python3 -m zipfile -c shots/trace.zip shots/page.txt
        failed="<testcase name='&#10;::stop::$SIGNING'><failure>$SIGNING</failure></testcase>"
        echo "<testsuite>$failed</testsuite>" > j.xml
    """
    repository.project.write("shots/old.png", "")
    layer = {"junit": "j.xml", "artifacts": "shots", "requires": {"env": "SIGNING"}}
    repository.pipeline(services={"app": service(script, **layer)})
    ran = repository.project.cli("test", env={"SIGNING": "correct-horse"})
    kept = ran.result["steps"][0]["artifacts"]
    assert kept == ["artifacts/app.unit/shots/page.txt", "artifacts/app.unit/shots/trace.zip"]
    assert ZipFile(ran.out / kept[1]).read("page.txt") == b"${SIGNING}\n"
    for text in (ran.printed, *(file.read_text("latin-1") for file in ran.out.rglob("*") if file.is_file())):
        assert "correct-horse" not in text
        assert not re.search(r"^\s*::", text, re.MULTILINE)
    assert "::error::${SIGNING}" in ran.printed


def test_an_interruption_ends_the_runner_and_is_no_pass(repository):
    repository.pipeline(services={"app": service("echo $$ > p; mv p pid; exec sleep 600")})
    with repository.project.start("test", "--json") as process:
        while not Path("pid").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert json.loads(process.communicate(timeout=60)[0])["exit_code"] == process.returncode == 130
    assert_ends(Path("pid"))


@pytest.mark.parametrize(("page", "code"), [("[Me](README.md)\n", 0), ("[Gone](gone.md)\n", 1)])
def test_a_change_to_documentation_runs_the_docs_check_alone(repository, page, code):
    repository.pipeline(services={"app": service("false")})
    base = repository.commit()
    repository.commit({"README.md": page})
    ran = repository.project.cli("test", "--changed", "--since", base)
    assert (ran.code, list(ran.result["lanes"]), "gone.md" in ran.printed) == (code, ["docs"], bool(code))


def test_only_a_whole_clean_run_at_the_commit_vouches_for_it(repository, monkeypatch, tmp_path_factory):
    tests = {
        "unit": {"run": f'{writes(PASS)}; test -z "$FLAKE"', "junit": "junit.xml"},
        "e2e": {"run": "true"},
    }
    repository.pipeline(services={"app": {"paths": ["."], "tests": tests}, "other": service()})
    commit = repository.commit()

    def vouched(services=("app",), at=commit, folders=()):
        return passed_for(Pipeline.load(), at, list(services), folders)

    run(repository, ["app"], ["unit"])
    assert not vouched()
    Path("new.py").touch()
    assert not run(repository, ["app"]).clean
    assert not vouched()
    Path("new.py").unlink()
    run(repository, ["app"])
    assert vouched()
    assert not (vouched(["app", "other"]) or vouched(at="0" * 40))
    shutil.copytree("out", elsewhere := tmp_path_factory.mktemp("evidence") / "test")
    shutil.rmtree(".gatewright")
    assert vouched(folders=[elsewhere]) and not vouched()
    monkeypatch.setenv("FLAKE", "1")
    run(repository, ["app"], ["unit"])
    assert not vouched(folders=[elsewhere])


def test_a_run_that_edits_the_code_is_not_clean(repository):
    repository.pipeline(services={"app": service("echo more >> code")})
    repository.commit({"code": "x"})
    assert not run(repository).clean


def test_the_schema_takes_the_manuals_pipelines_and_no_unknown_key(project):
    texts = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/pipeline.md").read_text(), re.DOTALL)
    validator = jsonschema.Draft202012Validator(
        json.loads(project.cli("schema", "pipeline", out=False).printed)
    )
    for text in (*texts, (ROOT / "examples/monorepo/gatewright.ci.yaml").read_text()):
        validator.validate(YAML(typ="safe").load(text))
    assert not validator.is_valid({"release": {"ngnix": {}}})
    assert not validator.is_valid({"services": {"app": service(junt="junit.xml")}})
    assert not validator.is_valid({"services": {"app": {"paths": ".", "tests": {"smoke": {"run": "x"}}}}})
