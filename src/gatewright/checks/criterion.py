"""A check with the options that every kind shares: what it looks at, when, and what counts as a pass."""

from collections import deque
from dataclasses import replace
from functools import cached_property
from typing import Any

from gatewright.checks.base import Check, CheckSettings, ModelCheck, Score, Unscored
from gatewright.checks.values import NOT_JSON, json_to_check
from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.core.errors import did_you_mean
from gatewright.core.text import as_text, nfc
from gatewright.core.trust import Trust
from gatewright.suite.kinds import Kinds
from gatewright.suite.manifest import function_name, manifest_of
from gatewright.suite.patterns import compile_path, compile_regex, regex_allowance
from gatewright.suite.section import Section
from gatewright.suite.where import Where
from gatewright.targets import Host

CHECK_KINDS = Kinds("check", CheckSettings)
_ROUNDING = 1e-9


class Criterion:
    def __init__(self, section: Section, host: Host) -> None:
        section = self.section = _as_mapping(section)
        kind = CHECK_KINDS.pick(section)
        check_type = CHECK_KINDS.load(kind)
        settings: CheckSettings = section.parse(check_type.settings_type)
        self.check: Check = check_type(section, host)
        self.named = settings.name is not None
        argument = section.raw[kind]
        self.name = settings.name or (function_name(argument) if callable(argument) else kind).strip("<>")
        self.weight = settings.weight
        self.threshold = self.check.default_threshold if settings.threshold is None else settings.threshold
        self.gate = None if settings.gate is False else float(settings.gate)
        self.checks_structure = self.check.checks_structure and not settings.negate
        self.trust = host.trust_in(self.check.digest) if isinstance(self.check, ModelCheck) else None
        # A judge that people disagree with keeps its scores on record, and decides nothing.
        self.only_annotates = self.trust is Trust.REJECT_JUDGE
        if self.only_annotates:
            self.weight, self.gate = 0, None
        # Whether one failure settles the run. The suite's `gates` may still relax that.
        self.decisive = self.gate == 1
        self.turn = settings.turn
        self._negate = settings.negate
        self.applies_to = Where(section["where"])
        self._path = compile_path(settings.path, section["path"].where) if settings.path else None
        self._extract = (
            compile_regex(settings.extract, section["extract"].where) if settings.extract else None
        )
        self._allowance = regex_allowance()

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return manifest_of(self.section, self.check.contents())

    def validate(self, case: Case, turns: int) -> None:
        if self.turn and self.turn > turns:
            raise self.section["turn"].error(f"there is no turn {self.turn}", "Limit the check with `where`.")
        self.check.validate(case)

    def focus(self, answer: Answer) -> Answer | Score:
        """The part of the answer to check. Where it is absent the score is 0, negated or not."""
        if self.turn and answer.turns:
            turn = answer.turns[self.turn - 1]
            answer = replace(answer, output=turn.output, tools=turn.tools, turns=answer.turns[: self.turn])
        output = answer.output
        if self._path:
            if (data := json_to_check(output)) is NOT_JSON:
                return Score(0, "the answer is not JSON")
            if (output := self._path(data)) is None:
                return Score(0, "`path` found nothing in the answer")
        if pattern := self._extract:
            text = nfc(as_text(output))
            last = self._allowance.spend(
                lambda deadline: deque(pattern.finditer(text, timeout=deadline.left()), maxlen=1)
            )
            if not last or (output := last[0][1 if pattern.groups else 0]) is None:
                return Score(0, "`extract` found nothing in the answer")
        return answer if output is answer.output else replace(answer, output=output)

    def settle(self, result: object) -> Score | Unscored:
        """Whatever a check returned, as a valid score or as none."""
        if isinstance(result, Unscored):
            return result
        if not (
            isinstance(result, Score) and isinstance(result.value, int | float) and 0 <= result.value <= 1
        ):
            return Unscored(f"the check returned {result!r}, which is not a score from 0 to 1")
        if self._negate:
            note = (
                result.note
                if result.label
                else "the check is negated, and it matched"
                if result.value
                else ""
            )
            return Score(1.0 - result.value, note, result.label)
        return result

    def passes(self, score: float) -> bool:
        return score >= self.threshold - _ROUNDING


def _as_mapping(section: Section) -> Section:
    """`- contains` is short for `- {contains: null}`, and a function for `{python: function}`."""
    if callable(section.raw):
        return replace(section, raw={"python": section.raw})
    if not isinstance(section.raw, str):
        return section
    if section.raw not in CHECK_KINDS.names:
        raise section.error(f"unknown check {section.raw!r}", did_you_mean(section.raw, CHECK_KINDS.names))
    return replace(section, raw={section.raw: None})
