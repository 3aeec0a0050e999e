"""`python: file.py:function`: a plain or async function of the input."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import fields
from typing import Any

import msgspec
from pydantic import Field

from gatewright.core.answer import Answer, Usage
from gatewright.core.failure import Category, Failure
from gatewright.suite.section import Section
from gatewright.targets.answers import as_cost, as_json_data, tool_calls
from gatewright.targets.base import Host, Request, Target, TargetSettings
from gatewright.targets.python.executor import Raised
from gatewright.targets.python.faults import failure_from
from gatewright.targets.python.function import UserFunction

_SDK_NAMES = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens"}


class PythonSettings(TargetSettings):
    python: Any = Field(description="file.py:function")


class PythonTarget(Target):
    settings_type = PythonSettings
    provider = "python"

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        self.settings = section.parse(PythonSettings)
        self._function = UserFunction(section["python"], ("input",), load=not host.environment.offline)
        self.label = self._function.label
        if peeks := sorted({"expected", "metadata"} & set(self._function.signature.parameters)):
            fix = "A target gets `input` alone, so that it cannot see the answer. Remove the parameter."
            raise section["python"].error(f"{self.label} asks for `{peeks[0]}`", fix)

    def contents(self) -> dict[str, str]:
        return self._function.contents()

    async def attempt(self, request: Request) -> Answer | Failure:
        # A copy, because apps append to the messages they are given, and the other arm gets them next.
        result = await self.host.executor.call(self._function.call, deepcopy(request.input))
        if isinstance(result, Raised):
            return failure_from(result.error)
        try:
            return _checked(result) if isinstance(result, Answer) else Answer(as_json_data(result))
        except (TypeError, ValueError, RecursionError) as error:
            return Failure(
                Category.APP_ERROR, f"{self.label} did not return text, JSON data or an Answer: {error}"
            )


def _checked(answer: Answer) -> Answer:
    """Apps fill in an Answer loosely: names for tools, an SDK's object for usage, one text for context."""
    context = as_json_data(answer.context or [])
    cost = as_cost(answer.cost_usd)
    return Answer(
        as_json_data(answer.output),
        context=context if isinstance(context, list) else [context],
        tools=tool_calls(as_json_data(answer.tools)),
        usage=None if answer.usage is None else _usage(as_json_data(answer.usage)),
        model=answer.model and str(answer.model),
        reasoning=answer.reasoning and str(answer.reasoning),
        cost_usd=cost,
        cost_source="unknown" if cost is None else "provider",
    )


def _usage(counts: Mapping[str, Any]) -> Usage:
    known = {field.name for field in fields(Usage)}
    renamed = {_SDK_NAMES.get(name, name): count for name, count in dict(counts).items() if count is not None}
    return msgspec.convert({name: count for name, count in renamed.items() if name in known}, Usage)
