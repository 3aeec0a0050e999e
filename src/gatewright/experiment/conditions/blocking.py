"""`fail_on_regression`: when a REJECT for quality alone exits 0, and the nightly runs that end this."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from gatewright.core.digest import digest
from gatewright.core.errors import EvidenceError
from gatewright.core.numbers import count
from gatewright.core.result import Decision, ExitCode, Status
from gatewright.experiment.conditions.split_uses import records_of
from gatewright.experiment.planning.plan import Plan
from gatewright.experiment.workspace import Workspace
from gatewright.policy.sufficiency import shortfalls
from gatewright.suite.ci_event import current_event
from gatewright.suite.fail_on_regression import WHEN_STABLE, FailOnRegression
from gatewright.suite.lanes import LOAD, NIGHTLY, PROMOTION

_STABLE, _REJECTED = "stable", "rejected"


def stable_windows(nights: Iterable[bool], length: int) -> tuple[int, int]:
    """The full windows, and the nights towards the next. A bad night undoes only the unfinished one."""
    windows = streak = 0
    for stable in nights:
        full, streak = divmod(streak + 1 if stable else 0, length)
        windows += full
    return windows, streak


class Blocking:
    """`choice` is the caller's, and comes before the suite's."""

    def __init__(self, plan: Plan, workspace: Workspace, choice: FailOnRegression | None) -> None:
        self._plan, self._workspace, self._needed = plan, workspace, plan.settings.stable_after
        self._mode = plan.settings.fail_on_regression if choice is None else choice
        self._folder = f"nightly/{digest([plan.suite.name, plan.manifest['suite']])[:20]}"

    def applied_to(self, decision: Decision) -> Decision:
        """The verdict never changes. Whatever becomes of the exit code, a reason says why."""
        if self._mode is True or not (decision.comparison and decision.comparison.decided_by == "regression"):
            return decision
        blocks, why = self._ruling(decision)
        said = f"This regression {'fails' if blocks else 'does not fail'} the run: {why}."
        reasons = [*decision.reasons[:1], said, *decision.reasons[1:]]
        return replace(decision, exit_code=decision.exit_code if blocks else ExitCode.OK, reasons=reasons)

    def count_night(self, decision: Decision, run_id: str) -> Iterator[str]:
        """Adds a nightly run to the record, and gives the notes on that. No ref is pushed unasked."""
        event, rejected = current_event(), decision.exit_code == ExitCode.REJECTED
        wanted = self._mode == WHEN_STABLE or self._workspace.db
        if self._plan.lane.name != NIGHTLY or not wanted or (event and event.is_pull_request):
            return
        if not rejected and (decision.status, decision.exit_code) != (Status.COMPLETE, ExitCode.OK):
            return
        try:
            if not self._is_stable(nights := self._nights()):
                name = f"{self._folder}/{len(nights) + 1:06}-{run_id}-{_REJECTED if rejected else _STABLE}"
                records_of(self._workspace).claim(name, {"run_id": run_id})
                if self._mode == WHEN_STABLE:
                    yield f"With this run, {self._progress([*nights, not rejected])}."
        except EvidenceError as error:
            yield f"This run does not count towards a stable window: {error.problem}. {error.fix}"

    def _ruling(self, decision: Decision) -> tuple[bool, str]:
        plan = self._plan
        if plan.lane.name in (PROMOTION, LOAD):
            return True, f"`fail_on_regression` does not apply to a {plan.lane.name} run"
        # An early REJECT may have skipped the very case that fails a gate.
        skipped_gates = decision.status is Status.STOPPED_EARLY and plan.rules.check_gates
        if skipped_gates or any(shortfalls(decision, plan.rules.policy)):
            return True, "its evidence is incomplete, which `fail_on_regression` does not excuse"
        if self._mode is False:
            return False, "`fail_on_regression` is false"
        try:
            nights = self._nights()
        except EvidenceError as error:
            problem = plan.redactor.message(error.problem)
            return True, f"the record of stable windows cannot be read ({problem})"
        return self._is_stable(nights), f"`fail_on_regression` is when-stable, and {self._progress(nights)}"

    def _nights(self) -> list[bool]:
        return [name.endswith(_STABLE) for name in sorted(records_of(self._workspace).names(self._folder))]

    def _is_stable(self, nights: list[bool]) -> bool:
        return stable_windows(nights, self._needed.runs)[0] >= self._needed.windows

    def _progress(self, nights: list[bool]) -> str:
        windows, streak = stable_windows(nights, self._needed.runs)
        said = f"the suite has {windows} of {count(self._needed.windows, 'stable window')}"
        if self._is_stable(nights):
            return said
        return f"{said}, and {streak} of {count(self._needed.runs, 'nightly run')} towards the next"
