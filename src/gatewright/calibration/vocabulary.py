"""Which labels mean pass and which fail, however people type them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import normalize

from gatewright.checks.judge.rubrics import RUBRICS
from gatewright.core.errors import InputError
from gatewright.core.text import as_text

_USUAL_PAIRS = (
    (("pass", "passed"), ("fail", "failed")),
    (("yes", "y"), ("no", "n")),
    (("true",), ("false",)),
    (("1",), ("0",)),
)
_BETWEEN_WORDS = re.compile(r"(?<=\w)[\s_-]+")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}(?:e\+0+)?")


class Vocabulary:
    """`own` labels come first: on a scale from 1 to 5, `1` is no pass. `hint` says how to add others."""

    def __init__(self, own: Mapping[str, bool], hint: str = "") -> None:
        self._meanings = {_plain(label): passes for label, passes in own.items()}
        usable = []
        for pair in _USUAL_PAIRS:
            taken = [next((word for word in words if word in self._meanings), None) for words in pair]
            for words, own_word, passes in zip(pair, taken, (True, False), strict=True):
                if own_word or not any(taken):
                    self._meanings |= dict.fromkeys(words, self._meanings[own_word] if own_word else passes)
            usable += [] if any(taken) else [f"{pair[0][0]}/{pair[1][0]}"]
        self.remedy = f"Use one of: {', '.join([*own, *usable])}. {hint}".strip()

    @classmethod
    def of_options(cls, passing: Sequence[str], failing: Sequence[str]) -> "Vocabulary":
        """With the labels of the `relevance` rubric, which the options may move to the other side."""
        if both := set(map(_plain, passing)) & set(map(_plain, failing)):
            raise InputError("--fail-labels", f"{min(both)!r} is also in --pass-labels", "Keep one of them.")
        given = dict.fromkeys(passing, True) | dict.fromkeys(failing, False)
        relevance = {label: score == 1 for label, score in RUBRICS["relevance"].labels.items()}
        return cls(relevance | given, "Name other labels with --pass-labels and --fail-labels, or --suite.")

    def passes(self, label: Any) -> bool | None:
        """None for anything that is not a label."""
        return self._meanings.get(_plain(written(label)))


def written(label: Any) -> str:
    return "" if label is None else as_text(label).strip()


def _plain(label: str) -> str:
    text = _BETWEEN_WORDS.sub("_", normalize("NFKC", label).strip().casefold().removesuffix("."))
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(text)) else text
