import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from gatewright.core.result import Status
from gatewright.reports import summary_lines, write_artifacts
from gatewright.reports.escaping import one_line
from gatewright.reports.load_charts import Charts
from gatewright.reports.load_tables import LoadOutline
from gatewright.reports.repeats import MAX_REPEATS, telling_repeats
from tests.support.loads import compared, failed, load_of_text, load_record, ok, phase, routed
from tests.support.records import HOSTILE

TIMEOUT = failed(60_000, "timeout")


def cells(table):
    return [dict(zip(table.header, row.cells, strict=True)) for row in table.rows]


def test_timeouts_stand_beside_every_percentile():
    run = load_record(phase("a", [ok(**routed("x", "y"))] * 8 + [TIMEOUT | routed("x", "y")] * 2))
    alone, both = LoadOutline(run.result), LoadOutline(compared(run, run).result)
    for table in (alone.phases, alone.streams, alone.expected_tools, alone.called_tools, both.compared[0]):
        assert any("p95" in heading for heading in table.header)
        assert cells(table)[0]["Timeouts"] == "2", table.title


def test_called_tools_are_shown_only_where_they_differ_from_the_expected():
    right, wrong = (load_record(phase("a", [ok(**routed("x", called))])) for called in "xy")
    assert LoadOutline(right.result).called_tools.rows == []
    assert cells(LoadOutline(wrong.result).called_tools)[0]["Tool"] == "y"


def test_a_comparison_gives_each_phase_before_after_and_the_change():
    before = load_record(phase("a", [ok(100)] * 10), phase("old", [ok()] * 10))
    after = load_record(phase("a", [ok(150)] * 9 + [failed()]))
    times, answers = map(cells, LoadOutline(compared(before, after).result).compared)
    assert [row["p95"] for row in times] == ["100 ms", "150 ms", "+50.0%", "100 ms", "-", ""]
    assert (times[2]["Failed"], answers[2]["Quality"]) == ("+10.0 points", "-10.0 points")
    assert times[4]["Run"] == "candidate (no such phase)"


def test_every_view_says_that_quality_fell_and_which_tools_were_missed(tmp_path):
    run = load_record(
        phase("calm", [ok(**routed("x", "x"))] * 40),
        phase("surge", [ok(score=0, **routed("x", "x"))] * 40, level=20),
        app_tools=["x", "refund"],
    )
    write_artifacts(run, tmp_path)
    files = [(tmp_path / name).read_text() for name in ("report.md", "report.html")]
    for text in ("\n".join(summary_lines(run.result, colour=False)), *files):
        assert "Quality fell as load rose" in text
        assert "Tools never reached: refund" in text


@pytest.mark.parametrize("twice", [False, True])
def test_hostile_names_stay_text(tmp_path, twice):
    run = load_of_text(HOSTILE)
    run = compared(run, run) if twice else run
    write_artifacts(run, tmp_path)
    terminal = summary_lines(run.result, colour=False)
    assert not any(line.lstrip().startswith("::") or "\x1b" in line or "##[" in line for line in terminal)
    tokens = MarkdownIt("commonmark").enable("table").parse((tmp_path / "report.md").read_text())
    inline = [child for token in tokens for child in token.children or ()]
    assert not any(token.type in ("html_block", "fence") and "<" in token.content for token in tokens)
    assert {child.type for child in inline} <= {"text", "code_inline", "softbreak", "html_inline"}
    assert [child.content for child in inline if child.type == "html_inline"] == ["<sub>", "</sub>"]
    assert any("</td><b>hi</b>" in child.content for child in inline)
    tests = ElementTree.parse(tmp_path / "junit.xml").findall(".//testcase[@classname='chat.phases']")
    assert [test.get("name") for test in tests] == ["light", one_line(HOSTILE)]
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["load_comparison" if twice else "phases"][1]["name"] == HOSTILE


@pytest.mark.parametrize("requests", [None, [], [TIMEOUT] * 3, [ok(0)]])
def test_a_load_with_little_to_show_is_still_reported(tmp_path, requests):
    run = load_record(phase("lonely", requests), status=Status.INTERRUPTED)
    write_artifacts(run, tmp_path)
    assert "lonely" in (tmp_path / "report.html").read_text()


def test_a_line_is_level_over_a_pause_and_breaks_where_no_request_was_answered():
    result = load_record(phase("a", [ok(), ok(), failed(), ok(), ok()])).result
    median = Charts(result.load, result.phases).charts[0].series[-1]
    assert ([*map(median.path.count, "MHL")], median.dots.count("M")) == ([2, 2, 0], 4)


def test_of_many_repeats_the_worst_and_the_slowest_are_kept():
    requests = [ok(case="c")] * 500 + [ok(case="c", score=0), ok(9000, case="c")]
    [(_, trials)] = load_record(phase("a", requests)).cases()
    kept = {trial.repeat for trial in telling_repeats(trials, "candidate")}
    assert len(kept) <= MAX_REPEATS
    assert {500, 501} <= kept
