"""How far an edit moved an answer."""

from hashlib import sha256
from typing import Any

from rapidfuzz.distance import Levenshtein

from gatewright.core.text import as_text, nfc


def plain(answer: Any) -> str:
    """A browser sends every line break as CRLF, and a keyboard may compose a letter either way."""
    return nfc(as_text(answer)).replace("\r\n", "\n")


def text_hash(answer: Any) -> str:
    return sha256(plain(answer).encode()).hexdigest()


def edit_distance(before: Any, after: Any) -> float:
    """Levenshtein's, in code points, over the longer length. Two empty texts are 0 apart."""
    return Levenshtein.normalized_distance(plain(before), plain(after))
