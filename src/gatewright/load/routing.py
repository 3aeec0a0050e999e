"""Whether a request reached the tools that its case expects, by the suite's own `tools` check."""

from gatewright.checks.tools import Tools
from gatewright.core.case import Case
from gatewright.core.trial import Trial
from gatewright.runner.grading import Criteria


def router_of(criteria: Criteria) -> Tools | None:
    checks = (criterion.check for criterion in criteria.values())
    return next((check for check in checks if isinstance(check, Tools) and check.expects_calls), None)


def enter_routing(trial: Trial, case: Case, criteria: Criteria) -> None:
    """A request that failed was not routed right, whatever it called on the way."""
    if trial.load and (router := router_of(criteria)):
        exact, contains = (
            router.routing(trial.tool_calls, case) if trial.status == "success" else (False, False)
        )
        trial.load.expected_tools = tuple(call.name for call in router.wanted(case))
        trial.load.routing_exact, trial.load.routing_contains = exact, contains
