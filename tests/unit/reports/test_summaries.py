"""The terminal summary and report.md."""

import re

import pytest
from markdown_it import MarkdownIt

from gatewright.core.result import ExitCode, Problem, Verdict
from gatewright.reports import summary_lines, write_artifacts
from gatewright.reports.escaping import visible
from tests.support.records import HOSTILE, alone, gate, invalid_record, pair, record, record_of_text, trial


def markdown(run, out):
    write_artifacts(run, out)
    return (out / "report.md").read_text(encoding="utf-8")


def terminal(run, out):
    return "\n".join(summary_lines(run.result, colour=False, highlights=write_artifacts(run, out)))


both_views = pytest.mark.parametrize("view", [terminal, markdown])


@both_views
def test_the_outcome_leads_and_the_evidence_follows_in_order(view, tmp_path):
    run = record(
        [pair("steady", 1, 1), pair("dropped", 1, 0), pair("lost", 1, None)],
        verdict=Verdict.REJECT,
        reasons=["First why.", "Second why."],
        gates=[gate("safe", 0.5, False, known=18, baseline_value=0.6, baseline_passed=False)],
        missing_evidence=[
            Problem(arm="candidate", category="auth", count=1, message="401", case_ids=["lost"])
        ],
        notes=["A note."],
    )
    run.result.comparison.decided_by = "gate"
    text = view(run, tmp_path)
    assert text.lstrip("# ").startswith("REJECT")
    in_order = [
        "First why.",
        "Second why.",
        "Quality -50.0 points (95% interval -60.0 to -40.0), with 2 of 3 cases paired",
        "50.0% over 18 known of 20 trials",
        "at least 95%; the baseline misses it too (60.0%)",
        "2 of 3 trials scored",
        "not proven",
        "dropped",
        "Missing evidence",
        "A note.",
    ]
    assert sorted(in_order, key=text.index) == in_order


@both_views
def test_empty_sections_are_left_out_and_unknown_cost_is_not_zero(view, tmp_path):
    text = view(record([pair("a", 1, 1)]), tmp_path)
    assert not re.search("got worse|Failures|Missing|Slices|Note", text)
    assert re.search(r"Cost\W+unknown\W+unknown", text)
    assert "$" not in text


@both_views
def test_without_a_baseline_failed_cases_are_named_with_their_checks(view, tmp_path):
    cases = [alone(f"case{n}", 0, notes={"correct": "expected 18"}) for n in range(30)]
    text = view(record([alone("fine", 1), *cases], exit_code=ExitCode.REJECTED), tmp_path)
    assert re.search(r"case0\W+correct: expected 18", text)
    assert f"and {30 - text.count('correct: expected 18')} more" in text
    assert "fine" not in text


@pytest.mark.parametrize(
    ("fields", "value", "threshold", "bound", "shown"),
    [
        ({"unit": "ms"}, 8001, 8000, "max", "8.001 s over 20 trials  at most 8.00 s"),
        ({"unit": "usd"}, 0.0312, 0.02, "max", "$0.0312 over 20 trials  at most $0.0200"),
        ({}, 0.05, 0.01, "max", "5.0% over 20 trials  at most 1%"),
        ({"count": 10}, 0.5, 1, "min", "50.0% (10 of 20)  at least 100%"),
        ({"count": 9, "known": 18}, 0.5, 1, "min", "50.0% (9 of 18, 2 missing)  at least 100%"),
        ({"unit": "count"}, 3, 0, "max", "3 over 20 trials  at most 0"),
    ],
)
def test_a_gate_is_shown_in_its_own_unit(fields, value, threshold, bound, shown, tmp_path):
    run = record(
        [alone("a", 1)], gates=[gate("any", value, False, threshold=threshold, bound=bound, **fields)]
    )
    assert shown in terminal(run, tmp_path)


def test_an_invalid_run_shows_its_error_and_nothing_else():
    assert summary_lines(invalid_record().result, colour=False) == [
        "INVALID  gatewright.yaml:3: unknown key 'cheks'",
        "  Did you mean 'checks'?",
    ]


def test_the_terminal_summary_is_short_and_shows_a_failed_gate_among_many():
    gates = [*(gate(f"fine{n}") for n in range(50)), gate("broken", 0.5, False)]
    lines = summary_lines(record([pair(f"c{n}", 1, 0) for n in range(500)], gates=gates).result, colour=False)
    assert len(lines) < 35
    assert any("broken" in line for line in lines)


def test_colour_adds_only_colour():
    result = record_of_text(HOSTILE).result
    coloured = summary_lines(result, colour=True)
    assert coloured[0].startswith("\x1b[1;31mREJECT")
    plain = [re.sub("\x1b\\[[\\d;]+m", "", line).rstrip() for line in coloured]
    assert plain == summary_lines(result, colour=False)


@pytest.mark.parametrize("baseline", [True, False])
def test_hostile_text_is_inert_in_a_terminal(baseline, tmp_path):
    text = terminal(record_of_text(HOSTILE, baseline=baseline), tmp_path)
    assert "</td><b>hi</b>" in text
    assert "[red]" in text
    assert all(line.isprintable() for line in text.split("\n"))
    assert not re.search(r"^\s*::|##\[|##vso\[", text, re.MULTILINE)


@pytest.mark.parametrize("baseline", [True, False])
def test_hostile_text_is_literal_in_markdown(baseline, tmp_path):
    tokens = (
        MarkdownIt("commonmark")
        .enable("table")
        .parse(markdown(record_of_text(HOSTILE, baseline=baseline), tmp_path))
    )
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.content for token in tokens if token.type == "fence"} == {visible(HOSTILE) + "\n"}
    assert not any(token.type == "html_block" for token in tokens)
    assert {child.type for child in inline} <= {"text", "code_inline", "softbreak", "html_inline"}
    assert [child.content for child in inline if child.type == "html_inline"] == ["<sub>", "</sub>"]
    assert not re.search(
        r"@|#\d|://|www\.", " ".join(child.content for child in inline if child.type == "text")
    )


def test_markdown_quotes_the_repeat_that_went_wrong(tmp_path):
    case, trials = pair("a", 1, 1, ("old and right", "new and right"), expected={"total": 18})
    text = markdown(
        record([(case, [*trials, trial("a", "candidate", 0, "new and wrong", repeat=1)])]), tmp_path
    )
    quoted = re.findall("```text\n(.*)\n```", text)
    assert quoted == ["Question a", '{"total": 18}', "old and right", "new and wrong"]


@pytest.mark.parametrize("unit", ["\uffff", "`", "| ", "😀"])
def test_markdown_always_fits_a_pull_request_comment(unit, tmp_path):
    run = record_of_text(unit * 20_000)
    run.result.notes *= 100
    run.result.gates *= 100
    text = markdown(run, tmp_path)
    assert len(text.encode()) < 50_000
    assert text.startswith("## REJECT")
    assert "left out for size" in text
