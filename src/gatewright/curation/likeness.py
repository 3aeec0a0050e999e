"""Decides whether two inputs are one question with slips in it, or two questions.

The same edit can be either: `Iran` and `Iraq` are as close as `form` and `from`. So each difference needs a
reason to be harmless: a word that does not exist, or much rare wording and an answer in common.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rapidfuzz.distance import Indel

from gatewright.curation.lexicon import Lexicon, english, is_substitution, one_edit_apart
from gatewright.curation.words import FILLERS, NEGATIONS, NUMBER_WORDS, is_unspaced, names_in, words_of

# How many rare words two inputs must share before a typo, or any other word, may differ between them.
SOME_CONTEXT, MUCH_CONTEXT = 3, 6
_MIN_UNSPACED_CHARS = 12
_MAX_WORD_EDITS = 3
# How often the dictionary has seen a word that starts sentences without being a name. `John` has 7,000.
_EVERYDAY = 20_000
_DECISIVE = NEGATIONS | NUMBER_WORDS


@dataclass
class Question:
    """`answer` is equal for equal expected answers. A `telling` one is neither a label nor yes or no."""

    text: str
    answer: int | None
    telling: bool

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

    @cached_property
    def names(self) -> set[str]:
        return names_in(self.text)


def alike(first: Question, second: Question, lexicon: Lexicon) -> bool:
    length = min(len(first.words), len(second.words))
    allowed = min(4 + length // 8, 200)
    if Indel.distance(first.words, second.words, score_cutoff=allowed) > allowed:
        return False
    pair = _Pair(first, second, lexicon)
    rest = [change for change in _changes(first.words, second.words) if not pair.is_slip(change)]
    return not rest or pair.is_rewording(rest)


@dataclass(frozen=True)
class _Change:
    """Words that give way to others, and the words on both sides."""

    old: list[str]
    new: list[str]
    around: list[str]


def _changes(first: list[str], second: list[str]) -> Iterator[_Change]:
    at = to = 0
    for start, other_start, size in Indel.opcodes(first, second).as_matching_blocks():
        old, new = first[at:start], second[to:other_start]
        around = [*first[max(at - 1, 0) : at], *first[start : start + 1]]
        if len(old) == len(new):
            yield from (_Change([one], [other], around) for one, other in zip(old, new, strict=True))
        elif "".join(old) != "".join(new):
            yield _Change(old, new, around)
        at, to = start + size, other_start + size


class _Pair:
    def __init__(self, first: Question, second: Question, lexicon: Lexicon) -> None:
        self._first, self._second, self._lexicon = first, second, lexicon
        both_answered = first.answer is not None and second.answer is not None
        self._agree = both_answered and first.answer == second.answer
        self._disagree = both_answered and not self._agree
        self._vouched = self._agree and first.telling
        self._length = min(len(first.words), len(second.words))

    def is_slip(self, change: _Change) -> bool:
        old, new = ([word for word in side if word not in FILLERS] for side in (change.old, change.new))
        if len(change.old) == len(change.new) == 1:
            return self._is_typo(change.old[0], change.new[0])
        if self._disagree or self._length < SOME_CONTEXT:
            return False
        if len(old) == len(new):
            return all(map(self._is_typo, old, new))
        (word, *more) = old + new
        return not more and word.isalpha() and word not in _DECISIVE and self._is_stray(word, change)

    def is_rewording(self, changes: list[_Change]) -> bool:
        """Other words in a question whose answer and rare wording stay the same."""
        if not self._vouched or self._context < MUCH_CONTEXT:
            return False
        edits = 0
        for change in changes:
            old, new = set(change.old) - set(change.new), set(change.new) - set(change.old)
            symbols = [any(not word[0].isalpha() for word in side) for side in (old, new)]
            if all(symbols) or any(word in _DECISIVE or word[-1] == " " for word in old | new):
                return False
            if old and new and (old | new) & self._names:
                return False
            edits += max(sum(word[0].isalpha() for word in side) for side in (old, new))
        return edits <= min(self._context // SOME_CONTEXT - 1, _MAX_WORD_EDITS)

    def _is_stray(self, word: str, change: _Change) -> bool:
        """A word typed twice, or one character too many in a script without spaces."""
        if is_unspaced(word):
            return self._length >= _MIN_UNSPACED_CHARS and self._differs_by_one_character
        return word in change.around and len(word) > 1

    def _is_typo(self, old: str, new: str) -> bool:
        if not (old[0].isalpha() and new[0].isalpha() and one_edit_apart(old, new)):
            return False
        if min(len(old), len(new)) == 1 and not is_unspaced(old):
            return self._vouched and self._context >= MUCH_CONTEXT and len(old) != len(new)
        if self._lexicon.are_kin(old, new) and self._looks_misspelt(old, new):
            return True
        if old in _DECISIVE or new in _DECISIVE or self._disagree:
            return False
        rarer, commoner = sorted(english().get(word, 0) for word in (old, new))
        if self._vouched:
            return self._context >= (MUCH_CONTEXT if rarer else SOME_CONTEXT)
        unlikely = commoner > 50 * rarer and not self._is_name(old, new)
        return unlikely and self._context >= MUCH_CONTEXT and self._in_english

    def _looks_misspelt(self, old: str, new: str) -> bool:
        known = (old in english()) + (new in english())
        if known == 2:
            return False
        length, swapped = max(len(old), len(new)), sorted(old) == sorted(new)
        # Names and inflections differ at their ends, or in a letter: Daniel and Daniela, Kristen and Kristin.
        ends = {(word[0], word[-1], word.removesuffix("s")[-1]) for word in (old, new)}
        inside = length >= 6 and len(ends) == 1 and not is_substitution(old, new)
        if not self._in_english:
            is_name = bool({old, new} & self._names)
            return not self._disagree and length >= 5 and (swapped or (inside and not is_name))
        if not known:
            return not self._disagree and length >= 8 and (swapped or inside)
        if self._is_name(old, new):
            return self._vouched or (not self._disagree and (inside or (swapped and length >= 5)))
        return length >= (4 if self._disagree else 3) or self._length >= MUCH_CONTEXT

    def _is_name(self, old: str, new: str) -> bool:
        if {old, new} & self._names:
            return True
        everyday = max(english().get(word, 0) for word in (old, new)) >= _EVERYDAY
        return not everyday and old in names_in(self._first.text, at_starts=True)

    @cached_property
    def _names(self) -> set[str]:
        return self._first.names | self._second.names

    @cached_property
    def _context(self) -> int:
        uses, rare = self._lexicon.uses, self._lexicon.rare
        shared = set(self._first.words).intersection(self._second.words)
        return sum(uses[word] <= rare and word[0].isalpha() for word in shared)

    @cached_property
    def _in_english(self) -> bool:
        def share(question: Question) -> float:
            known = [word in english() for word in set(question.words) if word[0].isalpha()]
            return sum(known) / max(len(known), 1)

        return max(share(self._first), share(self._second)) >= 0.7

    @cached_property
    def _differs_by_one_character(self) -> bool:
        return one_edit_apart("".join(self._first.words), "".join(self._second.words))
