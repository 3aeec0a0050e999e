"""`number`: the last number in the answer is the expected one."""

import re
from decimal import Decimal
from typing import Any

import regex
from pydantic import Field

from gatewright.checks.base import Argument, Check, CheckSettings, Score
from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.core.text import as_text
from gatewright.suite.section import Section
from gatewright.targets import Host

_NUMBER = re.compile(
    r"""
    (?: (?<![\w)%.]) (?P<minus>[-−–]) [$€£¥]? )?     # a hyphen after a word or a number is no minus
    (?P<digits>
        (?: \d{1,3} (?: (?:,|\{,\}|[\u00a0\u2009\u202f]) \d{3} )+ (?!\d)
          | \d{1,2} (?:,\d\d){1,9} ,\d{3} (?!\d)     # lakhs and crores
          | \d+
        ) (?:\.\d+)?
      | (?<![\w.]) \.\d+
    )
    (?: (?P<exponent> [eE][-+]?\d{1,3}\b ) | / (?P<divisor> [1-9]\d* ) (?![\d/]|[.,]\d) )?
    """,
    re.VERBOSE,
)
_LAST_DIGIT = regex.compile(r"(?r)\d")
# Only this much is read before the last digit, so a long answer costs no more than a short one.
_WINDOW = 400


class NumberSettings(CheckSettings):
    number: Any = Field(description="The right number. Default: the case's `expected`.")
    tolerance: float = Field(0, ge=0, description="How far off the answer may be.")


class Number(Check):
    settings_type = NumberSettings

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        self._tolerance = Decimal(str(section.parse(NumberSettings).tolerance))
        self._argument = Argument(section["number"])

    def validate(self, case: Case) -> None:
        self._wanted(case)

    def score(self, answer: Answer, case: Case) -> Score:
        text = as_text(answer.output)
        if not (last := _LAST_DIGIT.search(text)):
            return Score(0, "the answer has no number")
        numbers = numbers_in(text[max(0, last.end() - _WINDOW) : last.end()]) or [Decimal("Infinity")]
        wanted = self._wanted(case)
        right = abs(numbers[-1] - wanted) <= self._tolerance
        return Score(1) if right else Score(0, f"the last number is not {wanted}")

    def _wanted(self, case: Case) -> Decimal:
        text = as_text(self._argument.of(case))
        if len(numbers := numbers_in(text)) != 1:
            fix = "Write one number, with a point for decimals, as in 1,234.5."
            raise self._argument.section.error(f"`number` cannot compare with {text!r}", fix)
        return numbers[0]


def numbers_in(text: str) -> list[Decimal]:
    numbers = []
    for minus, digits, exponent, divisor in _NUMBER.findall(text):
        number = Decimal(("-" if minus else "") + re.sub(r"[^\d.]", "", digits) + exponent)
        numbers.append(number / Decimal(divisor) if divisor else number)
    return numbers
