"""The change in quality within each group of cases that share a metadata value."""

from dataclasses import replace

import numpy as np

from gatewright.core.result import Slice
from gatewright.policy.pairs import Pairs
from gatewright.policy.slice_index import SliceIndex
from gatewright.stats.holm import holm
from gatewright.stats.paired import paired_draws
from gatewright.stats.weights import Resampling

MAX_SLICES = 200
_GROUPS_PER_SLICE = 12


def slices(index: SliceIndex, pairs: Pairs, level: float, resampling: Resampling) -> list[Slice]:
    """A slice is flagged when its quality dropped, after Holm's correction over all of them."""
    resampling = replace(resampling, max_groups=_GROUPS_PER_SLICE)
    found: list[Slice] = []
    p_values = []
    for key, members in index:
        by_value = {value: pairs.differences[np.asarray(cases)] for value, cases in sorted(members.items())}
        groups = {
            value: each[~np.isnan(each)] for value, each in by_value.items() if not np.isnan(each).all()
        }
        # A key says nothing if it keeps all cases together, or each apart.
        if not 1 < max(map(len, groups.values()), default=0) < pairs.count:
            continue
        if len(found) + len(groups) > MAX_SLICES:
            continue
        for value, differences in groups.items():
            draws = paired_draws(differences, resampling)
            quality = draws.interval(level)
            found.append(Slice(key=key, value=value, cases=draws.cases, quality=quality, flagged=False))
            p_values.append(draws.p_below(0))
    for each, flagged in zip(found, holm(p_values, level), strict=True):
        each.flagged = flagged
    return found
