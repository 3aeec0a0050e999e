"""The checks `promptfoo` and `promptfoo_graded`: 1 where promptfoo passes the assertion, and otherwise 0."""

import json
from dataclasses import asdict
from typing import Any

from pydantic import Field

from gatewright.checks import Check, CheckSettings, ModelCheck, Score, Unscored
from gatewright.core.answer import Answer, known_sum
from gatewright.core.case import Case
from gatewright.core.digest import digest
from gatewright.core.failure import Category, Failure
from gatewright.promptfoo.assertion import Assertion, AssertionSettings, Subject
from gatewright.promptfoo.models import output_of
from gatewright.promptfoo.node import Broken, Threw
from gatewright.promptfoo.target import CALL
from gatewright.suite.section import Section
from gatewright.targets import Host, Request, Target, TargetSettings


class PromptfooSettings(CheckSettings):
    promptfoo: AssertionSettings = Field(description="An assertion, with promptfoo's meaning.")


class GradedSettings(CheckSettings):
    promptfoo_graded: AssertionSettings = Field(description="A promptfoo assertion that asks a model.")


class PromptfooCheck(Check):
    settings_type = PromptfooSettings

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        self._assertion = Assertion(section["promptfoo"], host)
        if any(each.grader for each in self._assertion.walk()):
            raise section.error("this assertion asks a model", "Write it under `promptfoo_graded`.")

    def contents(self) -> dict[str, str]:
        return _contents(self._assertion)

    async def score(self, answer: Answer, case: Case) -> Score | Unscored:
        return await _score(self._assertion, Subject(**_facts(answer, case), ask=_Bill(case.id).ask))


class GradedCheck(ModelCheck):
    """To the runner the whole assertion is one call to a judge, so it has retries, a budget and a record."""

    settings_type = GradedSettings

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        assertion = Assertion(section["promptfoo_graded"], host)
        graders = [each.grader for each in assertion.walk() if each.grader]
        if not graders:
            raise section.error("this assertion asks no model", "Write it under `promptfoo`.")
        self.digest = digest([section["promptfoo_graded"].identity(), _contents(assertion)])
        key = digest(["panel", [str(id(each)) for each in graders]])
        panel = host.judge_models.setdefault(key, _Panel(graders, host))
        assert isinstance(panel, _Panel)
        panel.assertions[self.digest] = assertion
        self.model = panel

    def request(self, answer: Answer, case: Case, *, again: bool = False) -> list[dict[str, str]]:
        return [{"assertion": self.digest, "content": json.dumps(_facts(answer, case))}]

    def score(self, answer: Answer, case: Case) -> Score | Unscored:
        return Score(**answer.output) if "value" in answer.output else Unscored(**answer.output)


class _Unanswered(Exception):
    """Carries a grader's `Failure`."""


class _Bill:
    """Asks graders, and keeps what they answered."""

    def __init__(self, case_id: str) -> None:
        self._case_id = case_id
        self._answers: list[Answer] = []

    async def ask(self, grader: Target, input: Any) -> Any:
        result = await grader.attempt(Request(input, self._case_id))
        if isinstance(result, Failure):
            self._answers += [result.partial] if result.partial else []
            if self._answers:
                result.partial, result.billable = self.total(None), True
            raise _Unanswered(result)
        self._answers.append(result)
        return result.output

    def total(self, output: Any) -> Answer:
        if not self._answers:
            return Answer(output, cost_usd=0, cost_source="suite")
        first, cost = self._answers[0], known_sum([each.cost_usd for each in self._answers])
        usage = known_sum([each.usage for each in self._answers])
        source = "unknown" if cost is None else first.cost_source
        return Answer(output, usage=usage, model=first.model, cost_usd=cost, cost_source=source)


class _Panel(Target):
    """The graders of an assertion, as one model."""

    settings_type = TargetSettings
    on_timeout = Category.PROVIDER_TIMEOUT

    def __init__(self, graders: list[Target], host: Host) -> None:
        first = graders[0]
        super().__init__(first.section, host)
        self.assertions: dict[str, Assertion] = {}
        self.label, self.provider, self.model = first.label, first.provider, first.model
        self.priced, self.price_hint = all(each.priced for each in graders), first.price_hint
        self.free = all(each.free for each in graders)

    async def attempt(self, request: Request) -> Answer | Failure:
        (message,), bill = request.input, _Bill(request.case_id)
        subject = Subject(**json.loads(message["content"]), ask=bill.ask)
        try:
            return bill.total(asdict(await _score(self.assertions[message["assertion"]], subject)))
        except _Unanswered as unanswered:
            failure: Failure = unanswered.args[0]
            return failure


def _contents(assertion: Assertion) -> dict[str, str]:
    return {name: value for each in assertion.walk() for name, value in each.contents().items()}


def _facts(answer: Answer, case: Case) -> dict[str, Any]:
    """Vars that only assertions use are in the metadata, where no target sees them."""
    metadata, output = dict(case.metadata), output_of(answer)
    names = (case.input if isinstance(case.input, dict) else {"input": case.input}) | metadata.pop("vars", {})
    calls = (each[CALL] for each in answer.context if isinstance(each, dict) and CALL in each)
    call: dict[str, Any] = next(calls, {})
    response = {"output": output, "cost": answer.cost_usd, "metadata": call.get("metadata")}
    if usage := answer.usage:
        counts = {"prompt": usage.input_tokens, "completion": usage.output_tokens}
        response["tokenUsage"] = counts | {"total": sum(counts.values())}
    test = {"vars": names, "metadata": metadata, "description": metadata.get("description")}
    return {
        "output": output,
        "context": {"vars": names, "test": test, "providerResponse": response, **call},
        "measures": {"latency": answer.latency_ms, "cost": answer.cost_usd},
    }


async def _score(assertion: Assertion, subject: Subject) -> Score | Unscored:
    try:
        verdict = await assertion.verdict(subject)
    except Threw as error:
        return Score(0, str(error))
    except Broken as error:
        return Unscored(str(error))
    return Score(float(verdict.passed), verdict.reason)
