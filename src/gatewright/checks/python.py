"""`python: file.py:function`: the user's own check, called as `function(output, case)`."""

from copy import deepcopy
from typing import Any

from pydantic import Field

from gatewright.app.scope import Scope
from gatewright.checks.base import Check, CheckSettings, Score, Unscored
from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.suite.section import Section
from gatewright.targets import Host
from gatewright.targets.python.executor import Raised
from gatewright.targets.python.function import UserFunction, describe
from gatewright.targets.python.scopes import context_in


class PythonCheckSettings(CheckSettings):
    python: Any = Field(description="file.py:function, which returns a bool or a score from 0 to 1.")


class PythonCheck(Check):
    settings_type = PythonCheckSettings

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        # Importing the check may import the app, whose marked effects must not happen.
        self._function = context_in(Scope()).run(
            UserFunction, section["python"], ("output", "case"), load=not host.environment.offline
        )

    def contents(self) -> dict[str, str]:
        return self._function.contents()

    async def score(self, answer: Answer, case: Case) -> Score | Unscored:
        result = await self.host.executor.call(self._function.call, deepcopy(answer.output), deepcopy(case))
        if isinstance(result, Raised) and isinstance(result.error, AssertionError):
            return Score(0, describe(result.error))
        if isinstance(result, Raised):
            return Unscored(f"the check crashed: {describe(result.error)}")
        if isinstance(result, Score | Unscored):
            return result
        # NumPy's scalars are neither `bool` nor `float`.
        value = result.item() if getattr(result, "shape", None) == () else result
        if isinstance(value, int | float) and 0 <= value <= 1:
            return Score(float(value))
        return Unscored(f"the check returned {result!r}, which is not a bool or a score from 0 to 1")
