"""Finds the cases that ask the same question, in time that grows with the size of the dataset.

Inputs that are equal but for case, spacing and punctuation share a digest. The others are compared only if
they share a key that slips do not change. The words of a template bring no pair together.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from itertools import combinations
from typing import Any, Literal

from gatewright.core.digest import digest
from gatewright.curation.grouping import Buckets, Groups
from gatewright.curation.lexicon import Lexicon
from gatewright.curation.likeness import SOME_CONTEXT, Question, alike
from gatewright.curation.words import FILLERS, is_unspaced, numbers_in, skeleton, text_of, words_of
from gatewright.datasets import Dataset

# In a bucket, an input is compared with this many before it, which bounds the work for any dataset.
_WINDOW = 6
_RAREST_WORDS = 4
_YES_OR_NO = frozenset(map(hash, ("yes", "no", "true", "false")))


@dataclass(frozen=True)
class Duplicates:
    """Cases that ask one question, by their positions. They `conflict` if their expected answers differ."""

    positions: list[int]
    kind: Literal["exact", "near"]
    conflict: bool
    splits: list[str]

    @property
    def contaminates(self) -> bool:
        """Cases without a split run in every lane but promotion, so only `test` must be apart from them."""
        return len(self.splits) > 1 and ("test" in self.splits or len({*self.splits} - {"none"}) > 1)


def find_duplicates(dataset: Dataset) -> list[Duplicates]:
    search = _Search(dataset)
    return [search.described(positions) for positions in search.groups()]


class _Search:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._groups = dataset, Groups(len(dataset))
        self._answers: list[int | None] = []
        # Each different question with each of its answers, and one case that asks it.
        asked: dict[tuple[bytes, int | None], int] = {}
        first_with: dict[bytes, int] = {}
        uses = Counter[str]()
        for position, case in enumerate(dataset):
            words = words_of(text_of(case.input))
            self._answers.append(answer := _answer(case.expected))
            self._groups.join(first_with.setdefault(_short_digest(skeleton(words)), position), position)
            key = (_short_digest(" ".join(words)), answer)
            if key not in asked:
                uses.update(set(words))
            asked[key] = min(asked.get(key, position), position, key=dataset.ids.__getitem__)
        self._lexicon = Lexicon(uses, len(asked))
        self._answer_uses = Counter(answer for _, answer in asked)
        # By id, so that the order of the file decides nothing.
        self._distinct = sorted(asked.values(), key=dataset.ids.__getitem__)

    def groups(self) -> list[list[int]]:
        question = lru_cache(maxsize=4 * _WINDOW)(self._question)
        unlike: set[tuple[int, int]] = set()
        for members in self._buckets().shared():
            positions = [self._distinct[rank] for rank in sorted(members)]
            for at, second in enumerate(positions):
                for first in positions[max(at - _WINDOW, 0) : at]:
                    if self._groups.together(first, second) or (first, second) in unlike:
                        continue
                    if alike(question(first), question(second), self._lexicon):
                        self._groups.join(first, second)
                    else:
                        unlike.add((first, second))
        return self._groups.sets()

    def described(self, positions: list[int]) -> Duplicates:
        inputs = {digest(self._dataset[at].input) for at in positions}
        return Duplicates(
            positions,
            "exact" if len(inputs) == 1 else "near",
            len({self._answers[at] for at in positions} - {None}) > 1,
            sorted({self._dataset.splits[at] or "none" for at in positions}),
        )

    def _question(self, position: int) -> Question:
        answer = self._answers[position]
        telling = answer not in _YES_OR_NO and self._answer_uses[answer] <= self._lexicon.rare
        return Question(text_of(self._dataset[position].input), answer, telling)

    def _buckets(self) -> Buckets:
        buckets = Buckets()
        bags: set[int] = set()
        unspaced: list[int] = []
        for rank, position in enumerate(self._distinct):
            question = self._question(position)
            numbers = numbers_in(question.words)
            bags.add(bag := self._bag(question.words, numbers))
            buckets.add(rank, [bag, *self._rare_pairs(question, numbers)])
            if not question.text.isascii() and any(map(is_unspaced, question.words)):
                unspaced.append(rank)
        for rank in unspaced:
            words = self._question(self._distinct[rank]).words
            bag = self._bag(words, numbers_in(words))
            buckets.add(rank, bags.intersection(bag - hash(word) for word in set(words)))
        return buckets

    def _bag(self, words: list[str], numbers: tuple[str, ...]) -> int:
        """Stays the same with typos, fillers and doubled words. It is a sum, so a word can be taken out."""
        families = set(self._lexicon.families(words)).difference(self._lexicon.families(tuple(FILLERS)))
        return hash(numbers) + sum(map(hash, families))

    def _rare_pairs(self, question: Question, numbers: tuple[str, ...]) -> Iterator[Hashable]:
        """Two inputs with the same rare wording share a pair of their rarest words, despite a few edits."""
        uses, rare = self._lexicon.uses, self._lexicon.rare
        own = sorted((count, word) for word in set(question.words) if 1 < (count := uses[word]) <= rare)
        rarest = [word for _, word in own if word[0].isalpha()][:_RAREST_WORDS]
        if len(rarest) >= SOME_CONTEXT:
            yield from ((numbers, question.answer, pair) for pair in combinations(rarest, 2))


def _short_digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()


def _answer(expected: Any) -> int | None:
    return None if expected is None else hash(skeleton(words_of(text_of(expected))))
