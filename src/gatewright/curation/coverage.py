"""How the cases spread over the values of their metadata, and over the splits."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from gatewright.core.text import as_text, nfc
from gatewright.datasets import Dataset

MAX_VALUES = 50
NO_VALUE = "(none)"
_SPLIT_ORDER = ("train", "dev", "test", "none")


@dataclass(frozen=True)
class ValueCoverage:
    """`gaps` are the dataset's splits that have no case with this value."""

    value: str
    cases: int
    splits: dict[str, int]
    gaps: list[str]


def split_counts(splits: list[Any]) -> dict[str, int]:
    counts = Counter(split or "none" for split in splits)
    return {name: counts[name] for name in _SPLIT_ORDER if counts[name]}


def label(value: Any) -> str:
    return NO_VALUE if value is None else nfc(as_text(value)).strip() or NO_VALUE


def coverage(dataset: Dataset) -> dict[str, list[ValueCoverage] | None]:
    """By key, the commonest value first. None for a key with so many values that it is no category."""
    counts: defaultdict[str, defaultdict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for case in dataset:
        for key, value in case.metadata.items():
            if len(values := counts[key]) <= MAX_VALUES + 1:
                for each in set(map(label, value if isinstance(value, list) and value else [value])):
                    values[each][case.split or "none"] += 1
                values[""][case.split or "none"] += 1
    totals = split_counts(dataset.splits)
    return {key: _rows(counts[key], totals) for key in sorted(counts)}


def _rows(values: defaultdict[str, Counter[str]], totals: dict[str, int]) -> list[ValueCoverage] | None:
    """The empty value counts the cases that have the key at all."""
    if len(values) > MAX_VALUES + 1:
        return None
    if without := Counter(totals) - values.pop(""):
        values[NO_VALUE] += without
    rows = [
        ValueCoverage(
            value,
            found.total(),
            {name: found[name] for name in totals},
            [name for name in totals if not found[name] and name != "none"],
        )
        for value, found in values.items()
    ]
    return sorted(rows, key=lambda row: (-row.cases, row.value))
