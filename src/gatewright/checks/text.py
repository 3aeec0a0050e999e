"""Checks on the text of an answer: `equals`, `contains`, `regex`, `similar` and `max_length`."""

from functools import lru_cache
from typing import Any

from pydantic import Field

from gatewright.checks.base import Argument, Check, CheckSettings, Score, Unscored
from gatewright.checks.values import folded, json_in, json_to_check, same_json, texts_in
from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.core.text import as_text, nfc
from gatewright.suite.patterns import compile_regex, regex_allowance
from gatewright.suite.section import Section
from gatewright.targets import Host

# Edit distance takes time with the product of the lengths: about 0.1 s at this size.
MAX_SIMILAR_CHARS = 50_000


class TextSettings(CheckSettings):
    ignore_case: bool = Field(default=False, description="Compare in any letter case.")


class EqualsSettings(TextSettings):
    equals: Any = Field(description="The whole answer. Default: the case's `expected`.")


class ContainsSettings(TextSettings):
    contains: Any = Field(description="A text, or a list of texts. Default: the case's `expected`.")


class RegexSettings(TextSettings):
    regex: str | None = Field(description="A pattern to find. Default: the case's `expected`.")


class SimilarSettings(TextSettings):
    similar: Any = Field(description="A text to be near. Default: the case's `expected`.")


class MaxLengthSettings(CheckSettings):
    max_length: int = Field(ge=0, description="The most characters that an answer may have.")


class _TextCheck(Check):
    key: str

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        self._ignore_case = bool(getattr(section.parse(self.settings_type), "ignore_case"))  # noqa: B009
        self._argument = Argument(section[self.key])

    def validate(self, case: Case) -> None:
        self._argument.of(case)

    def _text(self, value: Any) -> str:
        return folded(as_text(value), self._ignore_case)


class Equals(_TextCheck):
    settings_type, key = EqualsSettings, "equals"

    def score(self, answer: Answer, case: Case) -> Score:
        wanted, output = self._argument.of(case), answer.output
        if self._text(output).strip() == self._text(wanted).strip():
            return Score(1)
        # Data is equal however it is laid out. Text is not: `1.10` was typed for a reason.
        as_data = not isinstance(wanted, str) or isinstance(output, dict | list)
        if as_data and same_json(json_to_check(output), json_in(wanted), self._ignore_case):
            return Score(1)
        return Score(0, f"the answer is not {as_text(wanted)!r}")


class Contains(_TextCheck):
    """A list scores the share that was found, so that negating it means none of them."""

    settings_type, key = ContainsSettings, "contains"

    def validate(self, case: Case) -> None:
        if not (wanted := self._wanted(case)) or not all(wanted):
            raise self._argument.section.error(
                "`contains` with nothing cannot fail", "Give it a text to look for."
            )

    def score(self, answer: Answer, case: Case) -> Score:
        # A NUL keeps a text from being found across two of the answer's texts.
        output, wanted = self._text("\0".join(texts_in(answer.output))), self._wanted(case)
        absent = [text for text in wanted if self._text(text) not in output]
        return Score(
            1 - len(absent) / len(wanted),
            f"the answer lacks {', '.join(map(repr, absent))}" if absent else "",
        )

    def _wanted(self, case: Case) -> list[str]:
        wanted = self._argument.of(case)
        return list(map(as_text, wanted if isinstance(wanted, list) else [wanted]))


class Regex(_TextCheck):
    settings_type, key = RegexSettings, "regex"

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        where = self._argument.section.where
        self._allowance = regex_allowance()
        self._compile = lru_cache(maxsize=256)(
            lambda text: compile_regex(text, where, ignore_case=self._ignore_case)
        )

    def validate(self, case: Case) -> None:
        if not self._compile(as_text(self._argument.of(case))).pattern:
            raise self._argument.section.error("an empty `regex` cannot fail", "Give it a pattern.")

    def score(self, answer: Answer, case: Case) -> Score:
        pattern = self._compile(as_text(self._argument.of(case)))
        texts = list(map(nfc, texts_in(answer.output)))
        found = self._allowance.spend(
            lambda deadline: any(pattern.search(text, timeout=deadline.left()) for text in texts)
        )
        return Score(1) if found else Score(0, f"nothing matches {pattern.pattern}")


class Similar(_TextCheck):
    """One minus the edit distance over the longer length."""

    settings_type, key = SimilarSettings, "similar"
    default_threshold = 0.8

    def score(self, answer: Answer, case: Case) -> Score | Unscored:
        from rapidfuzz.distance import Levenshtein

        output, wanted = self._text(answer.output).strip(), self._text(self._argument.of(case)).strip()
        if output != wanted and len(output) * len(wanted) > MAX_SIMILAR_CHARS**2:
            return Unscored(f"`similar` compares texts of up to {MAX_SIMILAR_CHARS:,} characters")
        return Score(Levenshtein.normalized_similarity(output, wanted))


class MaxLength(Check):
    settings_type = MaxLengthSettings

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        self._limit = section.parse(MaxLengthSettings).max_length

    def score(self, answer: Answer, case: Case) -> Score:
        length = len(nfc(as_text(answer.output)))
        return Score(1) if length <= self._limit else Score(0, f"{length:,} characters, over {self._limit:,}")
