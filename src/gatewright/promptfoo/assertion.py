"""One promptfoo assertion, or a set of them, and its verdict on an answer."""

import math
import sys
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field

from gatewright.checks.judge.prompt import judge_messages
from gatewright.core.errors import did_you_mean
from gatewright.promptfoo.graders import grader_at
from gatewright.promptfoo.matching import MATCHERS, Verdict, grader_verdict, script_verdict
from gatewright.promptfoo.models import chat_messages
from gatewright.promptfoo.node import Broken, Threw
from gatewright.promptfoo.nunjucks import render, render_prompt
from gatewright.promptfoo.scripts import (
    Script,
    call_python,
    inline_python,
    script_in,
    transformed,
    transforms,
)
from gatewright.promptfoo.values import js_string, js_text, listed
from gatewright.suite.section import Section, Settings, Texts
from gatewright.targets import Host, Target

SET, NOT_IMPORTED = "assert-set", "not-imported"
GRADED = ("llm-rubric", "similar")
TYPES = (*MATCHERS, *GRADED, SET, "regex", "levenshtein", "latency", "cost", "javascript", "python")
_SIGNATURE = ("output", "context")
_FORM = '{"reason": <a sentence or two>, "pass": <true or false>, "score": <from 0 to 1>}'
_SIMILAR, _EDITS = 0.75, 5


class AssertionSettings(Settings):
    type: str = Field(description=f"One of {', '.join(TYPES)}; `not-` in front turns it around.")
    value: Any = Field(None, description="Texts are Nunjucks templates of the vars.")
    threshold: float | None = Field(default=None, description="The assertion's limit, as in promptfoo.")
    weight: float = Field(1, ge=0, description="Its share of a set's score.")
    transform: Texts = Field([], description="JavaScript or files that change the output first, in order.")
    config: dict[str, Any] | None = Field(None, description="Passed to code as `context.config`.")
    grader: dict[str, Any] | None = Field(None, description="A model, with the options of a model target.")
    rubric_prompt: str | None = Field(None, description="The grader's whole prompt.")
    members: list[dict[str, Any]] = Field([], alias="assert", description="The assertions of a set.")


@dataclass(frozen=True)
class Subject:
    """What is asserted on. `ask` gives a grader's output."""

    output: Any
    context: dict[str, Any]
    measures: dict[str, float | None]
    ask: Callable[[Target, Any], Awaitable[Any]]


class Assertion:
    def __init__(self, section: Section, host: Host) -> None:
        self._section, self._host = section, host
        given = self.settings = section.parse(AssertionSettings)
        if given.type == NOT_IMPORTED:
            fix = "Replace it, or do without it; then delete this entry."
            raise section.error(f"a part of the promptfoo config was not imported: {given.value}", fix)
        self.type, self._negated = given.type.removeprefix("not-"), given.type.startswith("not-")
        if self.type not in TYPES:
            raise section["type"].error(f"unknown assertion {given.type!r}", did_you_mean(self.type, TYPES))
        if needed := missing_key(self.type, section.raw):
            raise section.error(f"`{given.type}` needs `{needed}`", "Add it here.")
        self.members = [Assertion(each, host) for each in section["assert"]]
        self.grader = grader_at(section["grader"], host, self.type) if self.type in GRADED else None
        self._transforms = transforms(given.transform, section, host)
        self._file = None
        if script_in(given.value):
            self._file = Script(given.value, section, host, _SIGNATURE, "get_assert")
        if self.type == "regex" or (self.type == "javascript" and not self._file):
            self._regex = Script("new RegExp(pattern).test(text)", section, host, ("pattern", "text"))

    def walk(self) -> Iterator["Assertion"]:
        yield self
        for member in self.members:
            yield from member.walk()

    def contents(self) -> dict[str, str]:
        scripts = [*self._transforms, *([self._file] if self._file else [])]
        return {name: value for script in scripts for name, value in script.contents.items()}

    async def verdict(self, subject: Subject) -> Verdict:
        """Raises `Threw` where promptfoo fails the whole test, and `Broken` where there is no verdict."""
        if self.settings.config is not None:
            subject = replace(subject, context=subject.context | {"config": self.settings.config})
        context = subject.context | {"prompt": {"label": subject.context.get("prompt")}}
        subject = replace(subject, output=await transformed(subject.output, self._transforms, context))
        if self.type == SET:
            return await self._of_set(subject)
        if self.type in ("javascript", "python"):
            return await self._of_code(subject)
        value, text = await self._value(subject), js_text(subject.output)
        if self.grader:
            grade = self._of_rubric if self.type == "llm-rubric" else self._of_similarity
            return await grade(self.grader, text, value, subject)
        wanted = self.settings.threshold if value is None else value
        reason = f"{self.settings.type} does not hold" + ("" if wanted is None else f": {js_text(wanted)}")
        try:
            return Verdict.of(await self._holds(text, value, subject) != self._negated, reason)
        except Threw as error:
            if self.type != "regex" or not value:
                raise
            return Verdict.of(False, str(error))

    async def _value(self, subject: Subject) -> Any:
        if self._file:
            return await self._file(subject.output, subject.context)
        names, value = subject.context["vars"], self.settings.value
        if isinstance(value, list):
            return [each if isinstance(each, dict) else self._rendered(each, names) for each in value]
        return value if isinstance(value, dict) else self._rendered(value, names)

    def _rendered(self, value: Any, names: dict[str, Any]) -> Any:
        return render(value, names, self._host.environment)

    async def _holds(self, text: str, value: Any, subject: Subject) -> bool:
        limit = self.settings.threshold
        if self.type == "regex":
            if not value:
                raise Threw("the pattern is empty")
            return bool(await self._regex(value, text))
        if self.type == "levenshtein":
            from rapidfuzz.distance import Levenshtein

            most = int(_EDITS if limit is None else limit)
            return Levenshtein.distance(text, js_string(value), score_cutoff=most) <= most
        if self.type in MATCHERS:
            return MATCHERS[self.type](text, value)
        if (measured := subject.measures[self.type]) is None:
            raise Broken(f"the answer's {self.type} is not known")
        return measured <= (limit or 0)

    async def _of_set(self, subject: Subject) -> Verdict:
        verdicts = [(each.settings.weight, await each.verdict(subject)) for each in self.members]
        weights = sum(weight for weight, _ in verdicts)
        score = sum(weight * each.score for weight, each in verdicts) / weights if weights else 0.0
        reasons = [each.reason for weight, each in verdicts if weight and not each.passed]
        if (threshold := self.settings.threshold) is None:
            return Verdict(not reasons, score, "; ".join(reasons))
        summary = f"score {score:.2f}, threshold {threshold:g}"
        return Verdict(score >= threshold, score, "; ".join([summary, *reasons]))

    async def _of_code(self, subject: Subject) -> Verdict:
        python, values = self.type == "python", (subject.output, subject.context)
        try:
            result = await self._value(subject)
            if not self._file and python:
                result = await call_python(self._host, inline_python(result), *values)
            elif not self._file:
                result = await Script(result.rstrip(), self._section, self._host, _SIGNATURE)(*values)
            return script_verdict(result, self.settings.threshold, negated=self._negated, python=python)
        except Threw as error:
            return Verdict.of(False, str(error))

    async def _of_rubric(self, grader: Target, text: str, rubric: Any, subject: Subject) -> Verdict:
        if own := self.settings.rubric_prompt:
            names = subject.context["vars"] | {"output": text, "rubric": js_text(rubric or "")}
            messages = chat_messages(render_prompt(own, names, self._host.environment))
        else:
            messages = judge_messages(js_text(rubric), _FORM, {"answer": text}, text, again=False)
        reply = await subject.ask(grader, messages)
        if (verdict := grader_verdict(reply, self.settings.threshold)) is None:
            raise Broken(f"the grader's reply is not a verdict: {js_text(reply)}")
        if self._negated:
            return Verdict(not verdict.passed, min(1, max(0, 1 - verdict.score)), verdict.reason)
        return verdict

    async def _of_similarity(self, grader: Target, text: str, value: Any, subject: Subject) -> Verdict:
        threshold = _SIMILAR if self.settings.threshold is None else self.settings.threshold
        own, verdicts = await subject.ask(grader, text), []
        for wanted in listed(value):
            cosine = _cosine(own, await subject.ask(grader, js_string(wanted)))
            passed = (threshold - cosine if self._negated else cosine - threshold) >= -sys.float_info.epsilon
            reason = f"similarity {cosine:.2f}, threshold {threshold:g}"
            verdicts.append(Verdict(passed, 1 - cosine if self._negated else cosine, reason))
            if passed != self._negated:
                return verdicts[-1]
        return (min if self._negated else max)(verdicts, key=lambda each: each.score)


def missing_key(kind: str, given: dict[str, Any]) -> str | None:
    """The setting that an assertion of this type cannot do without, if it is absent."""
    if kind in ("is-json", "contains-json") or given.get("rubric_prompt"):
        return None
    needed = {"latency": "threshold", "cost": "threshold", SET: "assert"}.get(kind, "value")
    return needed if given.get(needed) is None else None


def _cosine(left: list[float], right: list[float]) -> float:
    lengths = math.hypot(*left) * math.hypot(*right)
    return sum(a * b for a, b in zip(left, right, strict=True)) / lengths if lengths else 0.0
