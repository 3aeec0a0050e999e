"""Gives a split to each case that has none."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gatewright.core.case import Split
from gatewright.core.digest import seeded_draw
from gatewright.core.errors import InputError, did_you_mean
from gatewright.curation.coverage import coverage, label, split_counts
from gatewright.curation.duplicates import find_duplicates
from gatewright.curation.source import Source
from gatewright.datasets import Dataset
from gatewright.datasets.saving import save_splits
from gatewright.files.text import shown

# The verdict rests on `test`, and daily work on `dev`; `train` only supplies examples for prompts.
_TEST_SHARE, _DEV_SHARE_OF_REST = 0.4, 2 / 3
_MIN_CASES_PER_VALUE = 3
_ROUNDING = 1e-9

Shares = dict[Split, float]
Stratum = tuple[str, ...]


@dataclass(frozen=True)
class Assignment:
    """`new` has the split of each position that had none. `contaminated` counts groups that were already."""

    new: dict[int, Split]
    by: list[str]
    contaminated: int


@dataclass(frozen=True)
class SplitSummary:
    file: str
    cases: int
    splits: dict[str, int]
    assigned: dict[str, int]
    by: list[str]
    contaminated: int


def shares_of(test: float | None = None, dev: float | None = None) -> Shares:
    for option, share in (("--test", test), ("--dev", dev)):
        if share is not None and not 0 <= share <= 1:
            raise InputError(option, f"{share:g} is not a share", "Give a number from 0 to 1, such as 0.3.")
    if test is None:
        test = min(_TEST_SHARE, 1 - (dev or 0))
    if dev is None:
        dev = (1 - test) * _DEV_SHARE_OF_REST
    if test + dev > 1 + _ROUNDING:
        raise InputError("--test, --dev", f"the shares add up to {test + dev:g}", "Keep their sum at most 1.")
    shares: Shares = {"test": test, "dev": dev, "train": 1 - test - dev}
    return {name: share for name, share in shares.items() if share > _ROUNDING}


def split_file(
    source: Source, shares: Shares, by: Sequence[str], seed: int, out: Path | None
) -> SplitSummary:
    file = source.own_file()
    with source.open() as dataset:
        assignment = assign(dataset, shares, by, seed)
        if assignment.new or out:
            save_splits(dataset, file, assignment.new, out or file)
        splits = split_counts([assignment.new.get(at, old) for at, old in enumerate(dataset.splits)])
    assigned = split_counts(list(assignment.new.values()))
    return SplitSummary(
        shown(out or file), len(dataset), splits, assigned, assignment.by, assignment.contaminated
    )


def assign(dataset: Dataset, shares: Shares, by: Sequence[str] = (), seed: int = 0) -> Assignment:
    keys = _stratifying_keys(dataset, by)
    strata = [tuple(label(case.metadata.get(key)) for key in keys) for case in dataset]
    draws = [seeded_draw(seed, id_) for id_ in dataset.ids]
    duplicates = find_duplicates(dataset)
    grouped = {at for group in duplicates for at in group.positions}
    groups = [group.positions for group in duplicates] + [
        [at] for at in range(len(dataset)) if at not in grouped
    ]

    quotas = _Quotas(shares, Counter(strata))
    new: dict[int, Split] = {}
    free: list[list[int]] = []
    for group in groups:
        old = {dataset.splits[at] for at in group} - {None}
        # In the test split, a critical case would be missing from every other lane.
        if not (old := old or ({"dev"} if dataset.critical.intersection(group) else set())):
            free.append(sorted(group, key=draws.__getitem__))
            continue
        joined: Split = "dev" if "dev" in old else "train" if "train" in old else "test"
        for at in group:
            quotas.count(strata[at], dataset.splits[at] or new.setdefault(at, joined))
    # Large groups go first, so that single cases can even out the shares.
    for group in sorted(free, key=lambda group: (-len(group), strata[group[0]], draws[group[0]])):
        split = quotas.neediest(strata[group[0]], len(group))
        for at in group:
            quotas.count(strata[at], new.setdefault(at, split))
    mixed = sum(len({*group.splits} - {"none"}) > 1 for group in duplicates)
    return Assignment(new, keys, mixed)


class _Quotas:
    """Each stratum gets its whole shares. What rounding leaves goes to the split that is behind overall."""

    def __init__(self, shares: Shares, sizes: Counter[Stratum]) -> None:
        self._shares, self._sizes = shares, sizes
        self._counts: defaultdict[Stratum, Counter[Split]] = defaultdict(Counter)
        self._overall = Counter[Split]()

    def count(self, stratum: Stratum, split: Split) -> None:
        self._counts[stratum][split] += 1
        self._overall[split] += 1

    def neediest(self, stratum: Stratum, size: int) -> Split:
        counts, placed = self._counts[stratum], self._overall.total() + size
        room = {name: share * self._sizes[stratum] - counts[name] for name, share in self._shares.items()}
        fitting = [name for name in room if room[name] >= size - _ROUNDING]
        nearly = [name for name in room if room[name] > size - 1 + _ROUNDING]
        choices = fitting or nearly or [max(room, key=room.__getitem__)]
        return max(choices, key=lambda name: self._shares[name] * placed - self._overall[name])


def _stratifying_keys(dataset: Dataset, asked: Sequence[str]) -> list[str]:
    """By default every category, the coarsest first."""
    known = coverage(dataset)
    for key in asked:
        if key not in known:
            raise InputError("--by", f"no case has the metadata {key!r}", did_you_mean(key, known))
    sizes = {key: len(values) for key, values in known.items() if values}
    categories = [key for key, size in sizes.items() if 1 < size <= len(dataset) / _MIN_CASES_PER_VALUE]
    return list(dict.fromkeys(asked)) or sorted(categories, key=sizes.__getitem__)
