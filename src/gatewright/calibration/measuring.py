"""A calibration from pairs of labels, wherever they are kept. Pure: no files and no calls."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from gatewright.calibration.standing import standing_of
from gatewright.core.text import as_text
from gatewright.core.trust import Trust
from gatewright.stats.agreement import Agreement, Confusion, agreement

MAX_SLICE_VALUES = 20
FIGURES = ("accuracy", "precision", "recall", "f1", "tpr", "tnr", "kappa")


class LabelPair(Struct, kw_only=True):
    """Two opinions of one answer to the case `id`. True is pass; a `judge` of None is an invalid label."""

    id: str
    human: bool
    judge: bool | None
    human_label: str = ""
    judge_label: str = ""
    reason: str = ""
    output: Any = None
    where: str = ""
    metadata: dict[str, Any] = {}


class Bounds(Struct):
    low: float
    high: float


class Figures(Struct, kw_only=True):
    """`cases` counts those with a valid pair. A figure that is undefined is None, and so is its interval."""

    tp: int
    fp: int
    fn: int
    tn: int
    invalid: int
    cases: int
    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    tpr: float | None
    tnr: float | None
    kappa: float | None
    intervals: dict[str, Bounds | None]


class Slice(Figures, kw_only=True):
    key: str
    value: str


class Calibration(Figures, kw_only=True):
    trust: Trust
    unattended: bool
    may: str
    reasons: list[str]
    slices: list[Slice]
    disagreements: list[LabelPair]
    invalid_rows: list[LabelPair]


def measure(pairs: Sequence[LabelPair]) -> Calibration:
    overall = _agreement_of(pairs)
    invalid = [pair for pair in pairs if pair.judge is None]
    standing = standing_of(overall, len(invalid))
    return Calibration(
        **_figures(overall, len(pairs)),
        trust=standing.trust,
        unattended=standing.unattended,
        may=standing.may,
        reasons=standing.reasons,
        slices=list(_slices(pairs)),
        disagreements=[pair for pair in pairs if pair.judge not in (None, pair.human)],
        invalid_rows=invalid,
    )


def _agreement_of(pairs: Iterable[LabelPair]) -> Agreement:
    cases: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    for pair in pairs:
        if pair.judge is not None:
            cases[pair.id][2 * (not pair.judge) + (not pair.human)] += 1
    return agreement([Confusion(*counts) for counts in cases.values()])


def _figures(found: Agreement, rows: int) -> dict[str, Any]:
    figures = {name: getattr(found, "tpr" if name == "recall" else name) for name in FIGURES}
    return {
        **found.counts._asdict(),
        "invalid": rows - sum(found.counts),
        "cases": found.cases,
        **{name: figure and figure.value for name, figure in figures.items()},
        "intervals": {name: figure and Bounds(figure.low, figure.high) for name, figure in figures.items()},
    }


def _slices(pairs: Sequence[LabelPair]) -> Iterator[Slice]:
    """By each key that sorts the rows into groups. Notes and timestamps do not."""
    groups: dict[str, dict[str, list[LabelPair]]] = defaultdict(lambda: defaultdict(list))
    for pair in pairs:
        for key, given in pair.metadata.items():
            values = given if isinstance(given, list) else [given]
            for value in {as_text(each).strip() for each in values if each is not None} - {""}:
                groups[key][value].append(pair)
    for key, members in sorted(groups.items()):
        if len(members) <= MAX_SLICE_VALUES and any(len(group) > 1 for group in members.values()):
            for value, group in sorted(members.items()):
                yield Slice(key=key, value=value, **_figures(_agreement_of(group), len(group)))
