"""Which cases a lane runs, and in what order. Both depend on the seed, never on the order of the file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from gatewright.core.digest import seeded_draw
from gatewright.core.errors import did_you_mean
from gatewright.core.text import as_text
from gatewright.datasets import Dataset
from gatewright.suite.lanes import PROMOTION, STATIC, Lane
from gatewright.suite.settings import Suite

_MAX_STRATA = 10
Strata = Mapping[int, tuple[str, ...]]


@dataclass(frozen=True)
class Selection:
    """Dataset positions. The `reserve` runs only if the candidate is behind after the `sample`."""

    sample: list[int]
    reserve: list[int]

    @property
    def all(self) -> list[int]:
        return self.sample + self.reserve


def select(dataset: Dataset, lane: Lane, suite: Suite) -> Selection:
    """Critical cases are in every sample, and run first."""
    seed = suite.settings.seed
    critical = dataset.critical
    if lane.name == PROMOTION:
        eligible = [at for at, split in enumerate(dataset.splits) if split == "test" or at in critical]
    else:
        eligible = [at for at, split in enumerate(dataset.splits) if split != "test" or lane.name == STATIC]
    eligible = shuffled(eligible, dataset, seed)
    first, others = [at for at in eligible if at in critical], [at for at in eligible if at not in critical]
    if lane.cases is None or lane.cases >= len(eligible):
        return Selection(first + others, [])
    strata, random = _strata(dataset, others, suite), Random(seed)
    # However many cases are critical, half of the sample still stands for the rest.
    sample = stratified(others, strata, max(lane.cases - len(first), lane.cases // 2), random)
    rest = [at for at in others if at not in sample]
    reserve = stratified(rest, strata, (lane.max_cases or 0) - len(first) - len(sample), random)
    return Selection(first + [at for at in others if at in sample], [at for at in rest if at in reserve])


def shuffled(positions: Iterable[int], dataset: Dataset, seed: int) -> list[int]:
    ids = dataset.ids
    return sorted(positions, key=lambda at: seeded_draw(seed, ids[at]))


def stratified(positions: Sequence[int], strata: Strata, size: int, random: Random) -> set[int]:
    """Evenly spaced picks from the shuffled cases in order of stratum, so each stratum gets its share.

    A value too rare for a share still gets one case, as long as those take no more than half of the sample.
    """
    if size <= 0 or size >= len(positions):
        return set(positions if size > 0 else ())
    ordered, offset = sorted(positions, key=strata.__getitem__), random.random()
    # For each key and value, the case that the shuffle put first.
    examples = {value: at for at in reversed(positions) for value in enumerate(strata[at])}
    rare: set[int] = set()
    while True:
        pool, wanted = [at for at in ordered if at not in rare], size - len(rare)
        picks = rare | {pool[int((step + offset) * len(pool) / wanted)] for step in range(wanted)}
        absent = examples.keys() - {value for at in picks for value in enumerate(strata[at])}
        if not absent or len(rare) >= size // 2:
            return picks
        rare.add(examples[min(absent)])


def _strata(dataset: Dataset, positions: list[int], suite: Suite) -> Strata:
    chosen = suite.settings.lanes.stratify if suite.settings.lanes else None
    values: defaultdict[str, set[str]] = defaultdict(set)
    for position in positions:
        for key, value in dataset[position].metadata.items():
            if len(values[key]) <= _MAX_STRATA:
                values[key].add(as_text(value))
    keys = [chosen] if isinstance(chosen, str) else chosen
    for key in set(keys or ()) - values.keys():
        raise suite.section["lanes"]["stratify"].error(
            f"no case has the metadata {key!r}", did_you_mean(key, values)
        )
    if keys is None:
        few = (key for key in values if len(values[key]) <= _MAX_STRATA)
        keys = sorted(few, key=lambda key: (-len(values[key]), key))
    metadata = ((position, dataset[position].metadata) for position in positions)
    return {position: tuple(as_text(found.get(key, "")) for key in keys) for position, found in metadata}
