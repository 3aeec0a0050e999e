import json
import re
import subprocess
import sys
import tempfile
import tracemalloc
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gatewright.core.result import Result
from gatewright.core.trial import Trial
from gatewright.reports import ARTIFACTS, case_rows, write_artifacts
from tests.support.records import HOSTILE, alone, invalid_record, pair, record, record_of_text, trial


def page_data(out):
    page = (out / "report.html").read_text(encoding="utf-8")
    return json.loads(re.search(r'id="case-data">(.*?)</script', page, re.DOTALL)[1])


def names(out):
    return sorted(path.name for path in out.iterdir())


@given(st.text(), st.booleans())
@example(HOSTILE, True)
@example(HOSTILE, False)
def test_any_text_leaves_every_artifact_parseable(text, baseline):
    run = record_of_text(text, baseline=baseline)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        write_artifacts(run, out)
        read = {name: (out / name).read_text(encoding="utf-8") for name in ARTIFACTS}
        _, row = page_data(out)
    assert msgspec.json.decode(read["result.json"], type=Result) == run.result
    assert json.loads(read["manifest.json"]) == run.manifest
    [(_, trials)] = run.cases()
    assert [msgspec.json.decode(line, type=Trial) for line in read["trials.jsonl"].splitlines()] == trials
    assert ElementTree.fromstring(read["junit.xml"]).get("failures") != "0"
    assert row[0] == row[4] == text
    assert read["report.html"].count("<script") == 2
    assert not re.search("[\x00\x1b\u202e]", read["report.md"] + read["junit.xml"])


def test_an_invalid_run_replaces_every_artifact_of_an_earlier_one(tmp_path):
    write_artifacts(record([pair("old-case", 1, 1)]), tmp_path)
    write_artifacts(invalid_record(), tmp_path)
    assert names(tmp_path) == sorted(ARTIFACTS)
    assert json.loads((tmp_path / "result.json").read_text())["status"] == "INVALID"
    assert (tmp_path / "trials.jsonl").read_bytes() == b""
    for name in ("report.md", "report.html", "junit.xml"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "INVALID" in text
        assert "cheks" in text


def test_a_failure_half_way_leaves_no_part_and_no_earlier_result(tmp_path):
    def cases():
        yield pair("a", 1, 1)
        raise OSError("the disk is full")

    run = record([pair("a", 1, 1)])
    write_artifacts(run, tmp_path)
    (tmp_path / "mine.txt").write_text("kept")
    with pytest.raises(OSError, match="full"):
        write_artifacts(replace(run, cases=cases), tmp_path)
    assert names(tmp_path) == ["mine.txt"]


def test_cases_are_read_once_and_not_kept(tmp_path):
    run = record([pair("a", 1, 0)])
    write_artifacts(run, tmp_path)
    stream = (pair(f"c{n}", 1, 0, (f"{n}" + "x" * 9000, f"{n}" + "y" * 9000)) for n in range(1000))
    tracemalloc.start()
    write_artifacts(replace(run, cases=lambda: stream), tmp_path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(page_data(tmp_path)) == 1 + 1000
    assert peak < (tmp_path / "trials.jsonl").stat().st_size / 3


@pytest.mark.parametrize(("limit", "value"), [("MAX_CASES", 3), ("MAX_BYTES", 500)])
def test_a_full_page_keeps_worse_and_failed_cases_wherever_they_stand(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(case_rows, limit, value)
    unchanged = [pair(f"same{n}", 1, 1) for n in range(20)]
    write_artifacts(
        record([*unchanged, pair("fails", 0, 0), pair("lost", 1, None), pair("drop", 1, 0)]), tmp_path
    )
    header, *rows = page_data(tmp_path)
    assert [row[0] for row in rows] == ["drop", "fails", "lost"]
    assert header["totals"] == {
        "worse": 1,
        "failed": 2,
        "missing": 1,
        "better": 0,
        "same": 21,
        "passed": 0,
        "unstable": 0,
    }
    assert len((tmp_path / "trials.jsonl").read_text().splitlines()) == 46


def test_a_huge_answer_is_cut_in_the_reports_and_whole_in_the_trials(tmp_path):
    answer = "word " * 200_000
    write_artifacts(record([pair("a", 1, 0, ("short", answer))]), tmp_path)
    assert json.loads((tmp_path / "trials.jsonl").read_text().splitlines()[1])["output"] == answer
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "cut at 10,000 of 1,000,000 characters: see trials.jsonl" in page
    assert len(page) < 100_000


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([1, 0], [0, 1], ("same", True)),
        ([1, 1], [1, 0], ("worse", True)),
        ([0, None], [1, None], ("better", False)),
        ([None], [0], ("missing", True)),
        ([1], [], ("missing", False)),
    ],
)
def test_a_case_stands_by_the_mean_of_its_known_repeats(before, after, expected):
    trials = [trial("a", "baseline", quality) for quality in before]
    trials += [trial("a", "candidate", quality) for quality in after]
    assert case_rows.standing(trials, "candidate", compared=True) == expected


def test_without_a_baseline_a_missing_score_is_no_pass(tmp_path):
    write_artifacts(record([alone("a", 1), alone("b", None), alone("c", 0.5)]), tmp_path)
    assert [row[:2] for row in page_data(tmp_path)[1:]] == [
        ["c", "failed"],
        ["b", "missing"],
        ["a", "passed"],
    ]


def test_importing_reports_loads_neither_rich_nor_jinja():
    code = "import sys, gatewright.reports; print({'rich', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
