"""Whether a request reached the tools that its case expects, by the suite's own `tools` check."""

from gatewright.checks.tools import Tools
from gatewright.core.case import Case
from gatewright.core.trial import Trial
from gatewright.runner.grading import Criteria


class Routing:
    """Of one case. `expected` is None unless a `tools` check applies to it."""

    def __init__(self, case: Case, criteria: Criteria) -> None:
        checks = (criterion.check for criterion in criteria.values())
        self._check = next((each for each in checks if isinstance(each, Tools) and each.expects_calls), None)
        self._case = case
        self.expected = tuple(call.name for call in self._check.wanted(case)) if self._check else None
        # A case mostly brings the same calls again. As text, since `1 == True`.
        self._last_calls, self._last_match = "", (False, False)

    def enter(self, trial: Trial) -> None:
        """A request that failed was not routed right, whatever it called on the way."""
        if not (self._check and trial.load):
            return
        if (calls := repr(trial.tool_calls)) != self._last_calls:
            self._last_calls, self._last_match = calls, self._check.routing(trial.tool_calls, self._case)
        match = self._last_match if trial.status == "success" else (False, False)
        trial.load.expected_tools = self.expected
        trial.load.routing_exact, trial.load.routing_contains = match
