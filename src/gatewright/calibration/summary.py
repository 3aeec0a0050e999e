"""A calibration for a terminal, and as JSON data."""

from collections.abc import Iterator
from typing import Any

from msgspec import to_builtins

from gatewright.calibration.command import Findings, Recorded
from gatewright.calibration.measuring import FIGURES, Calibration, Figures, LabelPair
from gatewright.core.numbers import count, dollars, percent
from gatewright.core.text import as_text, shortened
from gatewright.reports import literal

_NAMES = {"f1": "F1", "tpr": "TPR", "tnr": "TNR"}
_MEANINGS = {
    "precision": "of its passes, people pass",
    "tpr": "of people's passes, it passes",
    "tnr": "of people's fails, it fails",
    "kappa": "agreement beyond chance",
}
_NAME_CHARS, _TEXT_CHARS = 40, 300


def as_data(findings: Findings) -> dict[str, Any]:
    data: dict[str, Any] = to_builtins(findings)
    spent = findings.recorded.spent_usd if findings.recorded else 0.0
    return {**data.pop("calibration"), "spent_usd": spent, **data}


def summary_lines(findings: Findings) -> list[str]:
    """The long lists come first, so that the figures and the trust are on the screen at the end."""
    found = findings.calibration
    blocks = [
        list(_listed("Disagreements", found.disagreements)),
        list(_listed("Invalid, and left out", found.invalid_rows)),
        _slices(found),
        list(_counts(findings)),
        _table([[_NAMES.get(name, name), _figure(found, name), _MEANINGS.get(name, "")] for name in FIGURES]),
        [f"{found.trust}: this judge may {found.may}.", *(f"  {reason}" for reason in found.reasons)],
        [*(_record(findings.recorded) if findings.recorded else ()), *findings.notes],
    ]
    return [literal(line) for block in blocks if block for line in ("", *block)][1:]


def _listed(title: str, pairs: list[LabelPair]) -> Iterator[str]:
    if pairs:
        yield f"{title}: {len(pairs):,}"
    for pair in pairs:
        case_id, human, judge = (
            shortened(text, _NAME_CHARS) for text in (pair.id, pair.human_label, pair.judge_label)
        )
        yield f"  {pair.where}  {case_id}  people: {human}  judge: {judge or '(none)'}"
        for name, text in (("answer", pair.output), ("reason", pair.reason)):
            if text not in (None, ""):
                yield f"    {name}: {shortened(as_text(text), _TEXT_CHARS)}"


def _slices(found: Calibration) -> list[str]:
    rows = [
        [
            f"{shortened(each.key, _NAME_CHARS)} = {shortened(each.value, _NAME_CHARS)}",
            *(f"{number:,}" for number in (each.tp, each.fp, each.fn, each.tn, each.invalid)),
            _figure(each, "accuracy"),
            _figure(each, "kappa"),
        ]
        for each in found.slices
    ]
    return _table([["slice", "TP", "FP", "FN", "TN", "invalid", "accuracy", "kappa"], *rows]) if rows else []


def _counts(findings: Findings) -> Iterator[str]:
    found = findings.calibration
    valid = count(found.tp + found.fp + found.fn + found.tn, "answer")
    yield f"{findings.file}: {valid} to {count(found.cases, 'case')}, {found.invalid:,} invalid"
    yield from (f"Left out: {count(rows, 'row')} ({cause})" for cause, rows in findings.left_out.items())
    yield ""
    yield from _table(
        [
            ["", "people pass", "people fail"],
            ["judge passes", f"{found.tp:,} TP", f"{found.fp:,} FP"],
            ["judge fails", f"{found.fn:,} FN", f"{found.tn:,} TN"],
        ]
    )


def _record(judge: Recorded) -> Iterator[str]:
    hits = f" and {count(judge.cache_hits, 'cache hit')}" if judge.cache_hits else ""
    calls = count(judge.calls, "call")
    yield f"{judge.name} ({judge.model}): {calls}{hits}, cost {dollars(judge.spent_usd)}."
    replaced = f", in place of {judge.previous_trust}" if judge.previous_trust else ""
    yield f"Recorded in {judge.lock}{replaced}. Commit it with the suite."


def _figure(figures: Figures, name: str) -> str:
    if (bounds := figures.intervals[name]) is None:
        return "undefined"
    write = "{:.3f}".format if name in ("f1", "kappa") else percent
    return f"{write(getattr(figures, name))} ({write(bounds.low)} to {write(bounds.high)})"


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
