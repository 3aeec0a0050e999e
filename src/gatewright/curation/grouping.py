"""Puts numbered items together: by a key that they share, and by links between them."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator


class Buckets:
    """Holds only the hashes of keys, so millions take little memory. A chance collision shares a bucket."""

    def __init__(self) -> None:
        self._hashes, self._items = array("q"), array("i")

    def add(self, item: int, keys: Collection[Hashable]) -> None:
        self._hashes.extend(map(hash, keys))
        self._items.extend([item] * len(keys))

    def shared(self) -> Iterator[list[int]]:
        """The items of each key that has more than one."""
        import numpy as np

        hashes = np.frombuffer(self._hashes, np.int64)
        order = hashes.argsort()
        hashes, items = hashes[order], np.frombuffer(self._items, np.intc)[order]
        edges = np.flatnonzero(np.diff(hashes[1:] == hashes[:-1], prepend=False, append=False))
        for first, last in edges.reshape(-1, 2):
            yield items[first : last + 1].tolist()


class Groups:
    """Disjoint sets of the numbers below `size`."""

    def __init__(self, size: int) -> None:
        self._parents = array("i", range(size))

    def join(self, first: int, second: int) -> None:
        self._parents[self._root(second)] = self._root(first)

    def together(self, first: int, second: int) -> bool:
        return self._root(first) == self._root(second)

    def sets(self) -> list[list[int]]:
        """Those with more than one member, in order."""
        found: defaultdict[int, list[int]] = defaultdict(list)
        for item, parent in enumerate(self._parents):
            if item != parent:
                found[self._root(item)].append(item)
        return sorted(sorted([root, *others]) for root, others in found.items())

    def _root(self, item: int) -> int:
        parents = self._parents
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item
