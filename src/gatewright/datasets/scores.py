"""Score files, as any evaluation tool can write them."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from gatewright.core.text import as_text
from gatewright.datasets.trial_rows import TRIAL_FIELDS, trial_rows
from gatewright.files.layout import Layout
from gatewright.files.records import read_records
from gatewright.files.values import BadValueError, Numbers, quoted

_LAYOUT = Layout(
    fields=TRIAL_FIELDS | {"score": ("score",)},
    required=("id", "score"),
    sparse=("score",),
    remedy="A score file has `id` and `score`, and optionally `repeat`, `cost_usd` and `latency_ms`.",
    nan_is_null=True,
    typed=("id",),
)
WORDS = {
    **dict.fromkeys(("true", "pass", "passed", "yes"), 1.0),
    **dict.fromkeys(("false", "fail", "failed", "no"), 0.0),
}


class ScoreRow(Struct, gc=False):
    """None is unknown, never 0. `passed` is for a tool that passes scores below 1."""

    score: float | None
    cost_usd: float | None = None
    latency_ms: float | None = None
    passed: bool | None = None
    error: str | None = None


def load_scores(path: Path, sheet: str | None = None) -> dict[str, list[ScoreRow]]:
    """The rows of each case, ordered by repeat. Cases are in file order."""
    records = read_records(path, _LAYOUT, sheet=sheet)
    numbers = Numbers(records)
    cases: dict[str, list[ScoreRow]] = {}
    repeats: dict[str, dict[int, ScoreRow]] = {}
    for line, case_id, repeat, cost, latency, values in trial_rows(records, numbers):
        try:
            row = ScoreRow(_score(values[4], numbers), cost, latency)
        except BadValueError as error:
            raise error.at(records.where(line)) from None
        if repeat is None:
            cases[case_id] = [row]
        else:
            repeats.setdefault(case_id, {})[repeat] = row
    return cases or {case_id: [rows[key] for key in sorted(rows)] for case_id, rows in repeats.items()}


def _score(value: Any, numbers: Numbers) -> float | None:
    try:
        if 0 <= (plain := float(value)) <= 1:
            return plain
    except (TypeError, ValueError, OverflowError):
        pass
    word = as_text(value).strip().lower()
    if word in WORDS:
        return WORDS[word]
    score = numbers.read(value, "score", ("%",))
    if score is not None and "%" in word:
        score = round(score / 100, 15)
    if score is not None and not 0 <= score <= 1:
        fix = "Rescale the scores so that 0 is the worst and 1 the best, or mark percentages with %."
        raise BadValueError(f"score is {quoted(value)}, which is not between 0 and 1", fix)
    return score
