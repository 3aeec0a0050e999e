import json
from pathlib import Path

import pytest

from gatewright.core.errors import InputError
from gatewright.curation.freezing import frozen_version
from gatewright.curation.source import dataset_file, open_dataset
from gatewright.suite.environment import Environment
from gatewright.suite.settings import Suite

TABLE = "ticket,input,answer,topic\n" + "".join(
    f"t{at},Order {at}?,{at},{'ab'[at % 2]}\n" for at in range(20)
)


def command(project, *arguments, code=0):
    ran = project.cli("dataset", *arguments, "--json", out=False)
    assert ran.code == code, ran.printed
    return json.loads(ran.printed)


def write_suite(project, name, path):
    dataset = {"path": path, "id": "ticket", "expected": "answer"}
    return project.write(name, json.dumps({"dataset": dataset, "candidate": {"python": "${UNSET_APP}"}}))


def as_a_run_sees_it(path):
    suite = Suite.load(path, Environment())
    with open_dataset(suite) as dataset:
        return frozen_version(dataset, dataset_file(suite), suite.section.folder)


def test_check_lists_every_fault_with_its_lines(project):
    project.write(
        "cases.jsonl",
        """
        {"id": "a", "input": "Where is my parcel?", "split": "dev", "topic": "post"}
        {"id": "b", "input": "where is my pracel", "split": "test", "topic": "post"}
        {"id": "c", "input": "Who are you?", "split": "tset"}
        {"id": "d", "input":
        {"id": "e", "question": "Why?"}
        {"id": "a", "input": "What is 2 + 2?", "expected": 4, "split": "dev"}
        {"id": "g", "input": "what is 2+2", "expected": 5, "split": "dev"}
        {"input": "Again", "split": "dev"}
        {"input": "Again", "split": "dev"}
        {"input": "AGAIN", "split": "dev", "allow_duplicate": true}
        """,
    )
    found = command(project, "check", "cases.jsonl", code=2)
    assert [
        (
            fault["kind"],
            *(int(place["where"].removeprefix("cases.jsonl:")) for place in fault["cases"] or [fault]),
        )
        for fault in found["faults"]
    ] == [
        *[("schema", 3), ("schema", 4), ("schema", 5), ("repeated_id", 1, 6)],
        *[("contamination", 1, 2), ("conflict", 6, 7), ("near_duplicate", 8, 9)],
    ]
    assert found["coverage"]["topic"] == [
        {"value": "(none)", "cases": 5, "splits": {"dev": 5, "test": 0}, "gaps": ["test"]},
        {"value": "post", "cases": 2, "splits": {"dev": 1, "test": 1}, "gaps": []},
    ]
    assert command(project, "freeze", "cases.jsonl", code=2) == found
    assert not Path("gatewright.lock").exists()


def test_users_text_is_shown_literally_and_without_secrets(project):
    secret = "correct-horse-battery"
    project.jsonl(
        "cases.jsonl", [{"id": id_, "input": f"\x1b[2J {secret}", "k": f"::{secret}"} for id_ in "ab"]
    )
    for options in ([], ["--json"]):
        ran = project.cli("dataset", "check", "cases.jsonl", *options, env={"APP_TOKEN": secret}, out=False)
        assert (ran.code, "${APP_TOKEN}" in ran.printed) == (2, True)
        assert secret not in ran.printed and "\x1b" not in ran.printed


def test_from_a_table_to_a_second_version(project):
    suite, file = write_suite(project, "gatewright.yaml", "cases.csv"), project.write("cases.csv", TABLE)
    assert as_a_run_sees_it(suite) is None
    assert command(project, "split")["splits"] == {"train": 4, "dev": 8, "test": 8}
    first = command(project, "freeze", "cases.csv")
    assert (first["version"], first["digest"]) == (1, command(project, "check")["digest"])
    assert command(project, "freeze") == first | {"changed": False}

    file.write_text(file.read_text() + "t20,Order 20?,20,a,dev\n")
    with pytest.raises(InputError, match="changed since it was frozen as version 1"):
        as_a_run_sees_it(suite)
    assert "now frozen as version 2" in project.cli("dataset", "freeze", out=False).printed
    second = as_a_run_sees_it(suite)
    assert (second.version, second.cases) == (2, 21)


@pytest.mark.parametrize("options", [[], ["--suite", "ci/evals/other.yaml"]])
def test_every_suite_finds_the_version_even_after_a_move(project, options):
    project.write("data/cases.csv", TABLE)
    write_suite(project, "ci/evals/other.yaml", "../../data/cases.csv")
    assert command(project, "freeze", "data/cases.csv", *options)["lock"] == "data/gatewright.lock"
    project.write("top.yaml", "dataset: data/cases.csv\ncandidate: {}")
    Path("moved").mkdir()
    for name in ("data", "ci", "top.yaml"):
        Path(name).rename(f"moved/{name}")
    assert [
        as_a_run_sees_it(Path("moved", name)).version for name in ("ci/evals/other.yaml", "top.yaml")
    ] == [1, 1]


@pytest.mark.parametrize(
    ("suite", "path"), [("gatewright.yaml", "data/"), ("evals/gatewright.yaml", "../data/")]
)
def test_a_nearby_suite_names_the_columns(project, suite, path):
    project.write("data/cases.csv", TABLE)
    written = write_suite(project, suite, path + "cases.csv")
    assert command(project, "freeze", "data/cases.csv")["digest"] == as_a_run_sees_it(written).digest


def test_cases_inside_a_suite_are_checked_but_not_rewritten(project):
    project.write("gatewright.yaml", "dataset: [Hello, hello]\ncandidate: {}")
    assert command(project, "check", code=2)["faults"][0]["kind"] == "near_duplicate"
    ran = project.cli("dataset", "split", out=False)
    assert (ran.code, "file of their own" in ran.printed) == (2, True)
