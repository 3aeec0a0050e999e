"""`number`: the last number in the answer is the expected one."""

import re
from decimal import Decimal
from typing import Any

from pydantic import Field

from gatewright.checks.base import Argument, Check, CheckSettings, Score
from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.core.text import as_text
from gatewright.suite.section import Section
from gatewright.targets import Host

_NUMBER = re.compile(
    r"""
    (?: (?<![\w)%.]) (?P<minus>[-−]) [$€£¥]? )?      # a hyphen after a word or a number is no minus
    (?P<digits>
        (?: \d{1,3} (?:,\d{3})+ (?!\d) | \d+ ) (?:\.\d+)?
      | (?<![\w.]) \.\d+
    )
    (?P<exponent> [eE][-+]?\d{1,3}\b )?
    """,
    re.VERBOSE,
)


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
        if not (numbers := numbers_in(as_text(answer.output))):
            return Score(0, "the answer has no number")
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
    return [
        Decimal(("-" if minus else "") + digits.replace(",", "") + exponent)
        for minus, digits, exponent in _NUMBER.findall(text)
    ]
