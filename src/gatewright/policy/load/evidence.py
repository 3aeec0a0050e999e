"""What a load run planned, and the numbers of each request that it made."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gatewright.core.answer import Effect
from gatewright.core.load import Pace
from gatewright.core.trial import CANDIDATE, Trial
from gatewright.policy.evidence import Evidence
from gatewright.policy.ledger import ArmPlan
from gatewright.policy.load_ledger import LoadLedger
from gatewright.policy.rules import Limit

# A model can make up any number of names.
MAX_TOOLS = 500


@dataclass(frozen=True)
class PhasePlan:
    """`level` is the size of a batch, the concurrency or the rate."""

    name: str
    kind: Pace
    level: float
    gates: Mapping[str, Limit] = field(default_factory=dict)
    check_gates: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class PhaseRun:
    """`ended_s` is at the last reply. `bottleneck` is a sentence, if the generator could not keep up."""

    started_s: float
    ended_s: float
    peak_in_flight: int
    lag_p95_ms: float
    bottleneck: str | None = None


class LoadEvidence:
    """Keeps numbers, never outputs. Its arrays have an entry for each row of `overall`."""

    def __init__(self, arm: ArmPlan, phases: Sequence[PhasePlan]) -> None:
        self.plans = list(phases)
        self.overall = LoadLedger(arm)
        self.by_phase = {phase.name: LoadLedger(arm) for phase in phases}
        self.by_expected_tool: dict[str, LoadLedger] = {}
        self.by_called_tool: dict[str, LoadLedger] = {}
        self.tools_reached: set[str] = set()
        self.as_run = Evidence({CANDIDATE: arm}, repeats=1, interleaved=False)
        self.as_run.ledgers[CANDIDATE] = self.overall
        self.case_numbers: dict[str, int] = {}
        self.phases, self.cases, self.in_flight = array("H"), array("I"), array("I")
        self.sent_s, self.ended_s = array("d"), array("d")
        self.timed_out = bytearray()
        self._phase_numbers = {phase.name: number for number, phase in enumerate(phases)}

    def add(self, trial: Trial, *, critical: bool = False) -> None:
        """Every request that was made, graded or not, in any order."""
        phase, mark = trial.phase, trial.load
        if mark is None or phase is None or phase not in self.by_phase:
            raise ValueError(f"a trial of case {trial.case_id!r} belongs to no phase of this load")
        if critical:
            self.as_run.critical_cases.append(self.overall.planned)
        checks = tuple(trial.scores)
        self.overall.enter(trial, checks)
        self.by_phase[phase].enter(trial, checks)
        for ledger in self._of_tools(self.by_expected_tool, mark.expected_tools or ()):
            ledger.enter(trial, checks)
        for ledger in self._of_tools(self.by_called_tool, trial.tools):
            ledger.enter(trial, checks)
        self.tools_reached.update(trial.tools)
        self.phases.append(self._phase_numbers[phase])
        self.cases.append(self.case_numbers.setdefault(trial.case_id, len(self.case_numbers)))
        self.in_flight.append(mark.in_flight)
        self.sent_s.append(mark.sent_s)
        self.ended_s.append(mark.sent_s + (trial.latency_ms or 0) / 1000)
        self.timed_out.append(trial.status == "timeout")

    def add_stray_effect(self, arm: str, effect: Effect) -> None:
        self.as_run.add_stray_effect(arm, effect)

    def _of_tools(self, ledgers: dict[str, LoadLedger], tools: Sequence[str]) -> Iterator[LoadLedger]:
        for tool in dict.fromkeys(tools):
            if tool not in ledgers and len(ledgers) < MAX_TOOLS:
                ledgers[tool] = LoadLedger(self.overall.plan)
            if tool in ledgers:
                yield ledgers[tool]
