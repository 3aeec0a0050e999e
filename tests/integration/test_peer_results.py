"""`compare` on the files that promptfoo and Inspect really write."""

import json
import shutil
from io import StringIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.core.errors import EvidenceError, InputError
from gatewright.datasets.peers import inspect_logs, load_peer_results
from gatewright.experiment.comparison.compare import compare
from gatewright.experiment.workspace import Workspace
from gatewright.files.json_stream import JsonStream
from tests.support.project import Ran

FILES = Path(__file__).parents[1] / "support" / "peer_files"


def cases(file, *choices):
    return load_peer_results(FILES / file, choices, str).cases


def scores(file, *choices):
    return {name.split(" (")[0]: [row.score for row in rows] for name, rows in cases(file, *choices).items()}


@pytest.fixture
def edited(project):
    def edit(name, change):
        data = json.loads((FILES / name).read_text())
        change(data)
        return project.write(name, json.dumps(data, indent=2))

    return edit


@pytest.fixture
def compared(project):
    def run(baseline, candidate):
        out = project.folder / "out"
        outcome = compare(str(FILES / baseline), str(FILES / candidate), Workspace(project.folder, out=out))
        return Ran(outcome.result.exit_code, out)

    return run


@pytest.mark.parametrize("file", ["promptfoo-repeats.json", "promptfoo-repeats.jsonl"])
def test_promptfoo_repeats_errors_cost_and_latency(file):
    assert scores(file) == {"France": [1, 1], "Italy": [1, 1], "Peru": [None, None]}
    france, _, peru = cases(file).values()
    assert (france[0].cost_usd, france[0].latency_ms) == (pytest.approx(0.00012), 103)
    assert "403" in peru[0].error
    assert (peru[0].cost_usd, peru[0].latency_ms) == (None, None)


def test_what_promptfoo_could_not_grade_is_missing():
    rows = [row for rows in cases("promptfoo-crashes.json").values() for row in rows]
    assert [row.score for row in rows] == [None] * 5
    assert all(row.error for row in rows)


@pytest.mark.parametrize(
    ("choices", "italy"),
    [
        (["1"], 1),
        (["3"], 0.5),
        (["mini", "polite"], 0.5),
        (["polite", "openai:chat:gpt-4o"], 1),
        (["3", "pass"], 0),
    ],
)
def test_choosing_a_column(choices, italy):
    assert scores("promptfoo-columns.json", *choices) == {"Italy": [italy], "France": [1]}


@pytest.mark.parametrize("choice", ["", "#mini", "#9"])
def test_columns_are_never_mixed(compared, choice):
    ran = compared("promptfoo-columns.json#1", f"promptfoo-columns.json{choice}")
    assert ran.code == 2
    assert "#4 is mini with 'polite'" in ran.reason


@pytest.mark.parametrize(
    ("baseline", "candidate", "delta"),
    [
        ("promptfoo-repeats.jsonl", "promptfoo-columns.json#3", -0.25),
        ("inspect-epochs.eval", "inspect-scorers.json#includes", -0.5),
    ],
)
def test_reordered_cases_pair_and_an_error_is_no_zero(compared, baseline, candidate, delta):
    ran = compared(baseline, candidate)
    assert ran.result["comparison"]["paired_cases"] == 2
    assert ran.result["comparison"]["quality"]["delta"] == pytest.approx(delta)
    assert ran.result["arms"]["baseline"]["quality"] == 1
    assert ran.code == 3
    assert "403" in json.dumps(ran.result["missing_evidence"])


def test_the_command_line_and_a_hash_in_the_path(project):
    shutil.copy(FILES / "promptfoo-columns.json", "pr#7.json")
    ran = project.cli("compare", "pr#7.json#1", "pr#7.json#3")
    assert ran.result["comparison"]["quality"]["delta"] == pytest.approx(-0.25)


def test_promptfoo_decides_what_passed_and_secrets_stay_out(edited, compared, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "s3cr3t-" * 8)

    def change(data):
        first, second, *_ = data["results"]["results"]
        first["score"], second["response"]["cached"] = 0.6, True
        data["results"]["results"][-1] |= {"error": f"refused {secret}"}
        data["results"]["results"][-1]["testCase"]["vars"]["key"] = secret

    file = edited("promptfoo-repeats.json", change)
    ran = compared(file, file)
    assert (ran.trials[0]["quality"], ran.trials[0]["accepted"]) == (0.6, True)
    assert (ran.trials[1]["cost_usd"], ran.trials[1]["latency_ms"]) == (None, None)
    assert not any("s3cr3t" in each.read_text() for each in ran.out.iterdir())


def test_a_changed_assertion_makes_another_case(edited):
    def change(data):
        for row in data["results"]["results"]:
            row["testCase"]["assert"].pop()

    assert not cases(edited("promptfoo-repeats.json", change)).keys() & cases("promptfoo-repeats.json").keys()


def test_inspect_epochs_errors_cost_and_latency():
    found = {name.split()[2]: rows for name, rows in cases("inspect-epochs.eval").items()}
    assert [row.score for row in found["France?"] + found["Peru?"]] == [1, 1, None, None]
    assert (found["France?"][0].cost_usd, found["France?"][0].latency_ms) == pytest.approx((3e-5, 1238))


@pytest.mark.parametrize(
    ("value", "name", "score"),
    [
        ("P", "", 0.5),
        ("N", "", 0),
        (True, "", 1),
        ("0.25", "", 0.25),
        (float("nan"), "", None),
        ({"a": "C"}, ".a", 1),
    ],
)
def test_inspect_values(edited, value, name, score):
    def change(data):
        data["samples"][0] |= {"id": "italy", "scores": {"match": {"value": value}}}

    assert scores(edited("inspect-scorers.json", change), f"match{name}")["italy"] == [score]


@pytest.mark.parametrize("value", [7, "good", [1, 0]])
def test_an_inspect_value_that_is_no_score(edited, value):
    file = edited(
        "inspect-scorers.json", lambda data: data["samples"][0]["scores"]["match"].update(value=value)
    )
    with pytest.raises(InputError, match="not between 0 and 1"):
        cases(file, "match")


def test_scorers_are_never_mixed(compared):
    assert "There are: includes; match" in compared("inspect-epochs.eval", "inspect-scorers.json").reason
    assert "different checks" in compared("inspect-epochs.eval", "inspect-scorers.json#match").reason


def test_an_unfinished_file_is_no_result(project, edited, compared):
    ran = compared("inspect-epochs.eval", "inspect-failed.eval")
    assert (ran.code, ran.result["verdict"]) == (3, None)
    assert "its status is 'error'" in ran.reason
    with ZipFile("running.eval", "w") as archive:
        archive.writestr("_journal/start.json", "{}")
    lines = (FILES / "promptfoo-repeats.jsonl").read_text().splitlines(keepends=True)
    gap = project.write("gap.jsonl", "".join(line for line in lines if '"testIdx":1,' not in line))
    short = edited("inspect-scorers.json", lambda data: data["samples"].pop())
    for file in (project.folder / "running.eval", gap, short):
        with pytest.raises(EvidenceError, match="not a whole result"):
            cases(file)


@pytest.mark.parametrize(
    "file",
    ["promptfoo-repeats.json", "promptfoo-repeats.jsonl", "inspect-scorers.json", "inspect-epochs.eval"],
)
def test_a_file_that_is_cut_off(project, file):
    (project.folder / file).write_bytes((FILES / file).read_bytes()[:-40])
    with pytest.raises(InputError, match=r"not valid JSON|cannot be read"):
        cases(project.folder / file)


def test_a_score_file_with_one_of_their_keys_is_a_score_file(project, compared):
    file = project.jsonl("scores.jsonl", [{"evalId": "e", "eval": {}, "testCase": {}, "id": "a", "score": 1}])
    assert compared(file, file).result["comparison"]["paired_cases"] == 1


def test_two_evals_in_one_file(project):
    with pytest.raises(InputError, match="several evals"):
        cases(project.write("twice.jsonl", (FILES / "promptfoo-repeats.jsonl").read_text() * 2))


def test_a_log_that_swells(monkeypatch):
    monkeypatch.setattr(inspect_logs, "_MAX_UNPACKED_BYTES", 20_000)
    with pytest.raises(InputError, match="unpacked, this is larger"):
        cases("inspect-epochs.eval")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(JSON, st.lists(JSON, max_size=4), st.integers(1, 9), st.sampled_from([None, 2]))
def test_the_stream_reads_the_same_wherever_its_blocks_end(before, items, block, indent):
    stream = JsonStream(StringIO(json.dumps({"before": before, "items": items}, indent=indent)), "x", block)
    keys = stream.keys()
    assert next(keys) == "before"
    stream.skip()
    assert next(keys) == "items"
    assert [stream.value() for _ in stream.items()] == items
    assert list(keys) == []
