"""An input as a list of words, without the case, spacing and punctuation that do not change a question."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

import regex

from gatewright.core.text import as_text

NEGATIONS = frozenset(
    "not no never none nor neither without except false true yes nothing nobody nicht kein keine pas non "  # noqa: SIM905
    "nunca sin não не нет без 不 没 沒 无 無 非 未 别 別 否 勿 莫 안 못 ไ لا नहीं".split()
)
NUMBER_WORDS = frozenset(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "  # noqa: SIM905
    "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred "
    "thousand million billion half twice double triple dozen first second third quarter "
    "零 〇 一 二 两 兩 三 四 五 六 七 八 九 十 百 千 万 萬 亿 億 半".split()
)
FILLERS = frozenset(("a", "an", "the", "please", "kindly", "thanks", "hi", "hello", "hey"))

_NEGATED = ("do", "does", "did", "is", "are", "was", "were", "has", "have", "could", "should", "would")
_CONTRACTIONS = {
    **{f"{verb}nt": (verb, "not") for verb in _NEGATED},
    **{f"{word}s": (word, "is") for word in ("what", "who", "where", "how", "that", "there")},
    **dict.fromkeys(("cant", "cannot"), ("can", "not")),
    "wont": ("will", "not"),
    "im": ("i", "am"),
}

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_TOKEN = regex.compile(
    rf"""(?V1)
      (?:(?<![\w.])\.)?\d+(?:[.:]\d+)*
    | [{_UNSPACED}&&\w]                 # Without spaces, each character stands for a word.
    | [\p{{Katakana}}ー]+
    | [\p{{L}}\p{{M}}--{_UNSPACED}--\p{{Katakana}}]+
    | -(?!\p{{L}}{{2}})(?<!\p{{L}}{{2}}-) | (?<!\w)--?(?=\p{{L}})  # A minus or a flag, but no hyphen.
    | !(?==) | (?<=\d)!(?=[?=])
    | [\p{{S}}\#%&*/@\\()\[\]{{}}--`]
    """,
    regex.VERBOSE,
)
_IGNORED = regex.compile(r"['’ʼ\p{Cf}\ufe0f]|(?<=\d),(?=\d{3}(?!\d))")
_RAISED = re.compile("[⁰¹²³⁴-⁹⁻]+")
_DASH = re.compile(r" -+ (?<=[^\W\d]{2} - )(?=[^\W\d]{2})| --+ ")
_ASIDE = re.compile(r"\((?<=\s\()([^\W\d]{2}[\w ,.'’-]*)\)")
_CAPITALISED = regex.compile(r"(?<=[\w,:;] +['\"“‘]?)\p{Lu}[\p{Ll}\p{M}]+|\b\p{Lu}{2,}")
_ANY_CAPITALISED = regex.compile(r"\b\p{Lu}[\p{Ll}\p{M}]+")
_IS_UNSPACED = regex.compile(_UNSPACED).match
_NEXT_ITEM = " ¦ "


def text_of(value: Any) -> str:
    """Mappings read in the order of their keys, and a user's lone message reads as its text."""
    return value if isinstance(value, str) else " ".join(_parts(value))


def words_of(text: str) -> list[str]:
    """Numbers and symbols such as `+` and `<` are words too."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _RAISED.sub(r"^\g<0>", text)).replace("−", "-")
    chunks = _ASIDE.sub(r"\1", _DASH.sub(" ", " ".join(text.split()))).split()
    return list(chain.from_iterable(map(_words_in, chunks))) or chunks


def skeleton(words: list[str]) -> str:
    """What is left to tell two inputs apart. Only the spaces between numbers count."""
    return "".join(words)


def numbers_in(words: list[str]) -> tuple[str, ...]:
    return tuple(word for word in words if word[-1] == " ")


def names_in(text: str, *, at_starts: bool = False) -> set[str]:
    """Words that have a capital inside a sentence, or anywhere, with their possessives."""
    found = [] if text.isupper() else (_ANY_CAPITALISED if at_starts else _CAPITALISED).findall(text)
    return {name.casefold() + ending for name in found for ending in ("", "s")}


def is_unspaced(word: str) -> bool:
    return not word.isascii() and _IS_UNSPACED(word) is not None


@lru_cache(maxsize=1 << 16)
def _words_in(chunk: str) -> tuple[str, ...]:
    """A number ends in a space, so that `1 23` and `12 3` differ when they are joined."""
    chunk = chunk.casefold()
    words = [chunk] if chunk.isascii() and chunk.isalpha() else _TOKEN.findall(_IGNORED.sub("", chunk))
    if len(words) == 1 and words[0] in _CONTRACTIONS:
        return _CONTRACTIONS[words[0]]
    return tuple(f"{word} " if word[-1].isdecimal() else word for word in words)


def _parts(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for at, item in enumerate(value):
            yield from [_NEXT_ITEM] if at else []
            yield from _parts(item)
    elif not isinstance(value, dict):
        yield as_text(value)
    elif value.keys() == {"role", "content"} and value["role"] == "user":
        yield from _parts(value["content"])
    else:
        for key in sorted(value):
            yield f"{_NEXT_ITEM}{key}{_NEXT_ITEM}"
            yield from _parts(value[key])
