"""What a dataset's words say about each other: which are rare, and which may be typos of which."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations
from math import sqrt

from rapidfuzz.distance import OSA

from gatewright.curation.grouping import Buckets, Groups

_WORD_LENGTHS = range(2, 31)
# So many unknown words that differ in one place are codes, such as `aaab` and `aaac`, rather than typos.
_CROWD = 10


@cache
def english() -> Mapping[str, int]:
    """English words and names, with how often each is used."""
    from spellchecker import SpellChecker

    return SpellChecker(language="en").word_frequency.dictionary


class Lexicon:
    """`uses` counts the different inputs that hold each word."""

    def __init__(self, uses: Counter[str], inputs: int) -> None:
        self.uses = uses
        # What more inputs than this share is a template or a label, and does not make two of them alike.
        self.rare = max(4, 1.5 * sqrt(inputs))
        words = [word for word in uses if len(word) in _WORD_LENGTHS and word[-1] != " "]
        kin = Groups(len(words))
        for first, second in self._typo_pairs(words):
            kin.join(first, second)
        self._families = {words[member]: words[group[0]] for group in kin.sets() for member in group}

    def families(self, words: Sequence[str]) -> list[str]:
        """Each word as one that stands for it and for its possible typos."""
        return list(map(self._families.get, words, words))

    def are_kin(self, first: str, second: str) -> bool:
        return self._families.get(first, first) == self._families.get(second, second)

    def _typo_pairs(self, words: list[str]) -> Iterator[tuple[int, int]]:
        """Words one edit apart become equal when each loses at most a letter."""
        buckets = Buckets()
        for at, word in enumerate(words):
            buckets.add(at, {word, *(word[:cut] + word[cut + 1 :] for cut in range(len(word)))})
        codes: set[int] = set()
        pairs: list[tuple[int, int]] = []
        for members in buckets.shared():
            unknown = [at for at in members if words[at] not in english()]
            if len(unknown) >= _CROWD:
                codes.update(unknown)
                usual = max(members, key=lambda at: (self.uses[words[at]], words[at]))
                pairs += ((usual, at) for at in unknown if self._outnumbers(words[usual], words[at]))
            elif unknown:
                pairs += combinations(members, 2)
        for first, second in pairs:
            one, other = words[first], words[second]
            is_code = (first in codes or second in codes) and not self._outnumbers(one, other)
            if not is_code and _may_be_typo(one, other):
                yield first, second

    def _outnumbers(self, one: str, other: str) -> bool:
        """Either is so much commoner that the other is its typo even in a crowd."""
        fewer, more = sorted((self.uses[one], self.uses[other]))
        return more >= _CROWD * fewer


def one_edit_apart(first: str, second: str) -> bool:
    return OSA.distance(first, second, score_cutoff=1) == 1


def is_substitution(first: str, second: str) -> bool:
    """Of two words one edit apart. Different words often are; a swapped or lost letter is seldom meant."""
    return len(first) == len(second) and sorted(first) != sorted(second)


def _may_be_typo(first: str, second: str) -> bool:
    known = (first in english()) + (second in english())
    if known == 2 or not one_edit_apart(first, second):
        return False
    return known == 1 or (min(len(first), len(second)) >= 5 and not is_substitution(first, second))
