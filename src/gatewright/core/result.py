"""What a run concluded. `Result` is `result.json`, and what `evaluate` returns."""

from enum import IntEnum, StrEnum
from typing import Literal

from msgspec import Struct

from gatewright.core.answer import Barrier, Effect
from gatewright.core.basis import Basis
from gatewright.core.errors import RegressionError
from gatewright.core.figures import Difference, Percentiles
from gatewright.core.load import Load, PhaseComparison, PhaseFigures
from gatewright.core.trial import CANDIDATE

Unit = Literal["rate", "usd", "ms", "count", "per_s"]


class Status(StrEnum):
    COMPLETE = "COMPLETE"
    STOPPED_EARLY = "STOPPED_EARLY"
    BUDGET_EXHAUSTED = "BUDGET_EXHAUSTED"
    BLOCKED_EXTERNAL = "BLOCKED_EXTERNAL"
    INTERRUPTED = "INTERRUPTED"
    INVALID = "INVALID"


class Verdict(StrEnum):
    PROMOTE = "PROMOTE"
    HOLD = "HOLD"
    REJECT = "REJECT"


class ExitCode(IntEnum):
    OK = 0
    REJECTED = 1
    INVALID = 2
    INSUFFICIENT = 3
    HELD = 4
    INTERRUPTED = 130


class Interval(Struct, frozen=True):
    """An estimate with its Wilson interval."""

    value: float
    low: float
    high: float


class CheckSummary(Struct, kw_only=True):
    """`labels` counts the trials to which a judge gave each."""

    planned: int
    scored: int
    passed: int
    mean: float | None
    labels: dict[str, int] = {}


class UnstableCase(Struct, frozen=True):
    """The quality of each scored repeat, lowest first."""

    case_id: str
    scores: tuple[float, ...]


class Instability(Struct, kw_only=True):
    """The repeats disagree on `count` of the `repeated_cases`. `cases` lists those that vary most."""

    count: int
    repeated_cases: int
    cases: list[UnstableCase]


class Utility(Struct, kw_only=True):
    """Ranks candidates and never decides. A term that is unknown is None, and left out of `value`."""

    value: float
    quality: float
    completion: float
    cost_efficiency: float | None
    latency_efficiency: float | None


class FlowFigures(Struct, kw_only=True):
    """Whether a browser's flow got through, apart from how good its text was when it did.

    `tried` leaves out trials that were lost to external faults. `text_quality` is over the `text_scored`.
    """

    tried: int
    got_through: int
    reliability: float | None
    text_scored: int
    text_quality: float | None


class Arm(Struct, kw_only=True):
    """One version's figures. `planned`, `completed`, `scored` and `accepted` count trials.

    `stray_effects` are side effects that belong to no trial, as at import or from a background thread.
    What the judges cost is no part of `cost_usd`.
    """

    label: str
    digest: str
    planned: int
    completed: int
    scored: int
    accepted: int
    quality: float | None
    accepted_rate: Interval | None
    checks: dict[str, CheckSummary]
    cost_usd: float | None
    cost_per_accepted_usd: float | None
    latency_ms: Percentiles | None
    judge_calls: int = 0
    judge_cost_usd: float | None = None
    unstable: Instability | None = None
    utility: Utility | None = None
    barrier: Barrier = "none"
    stray_effects: list[Effect] = []
    evidence: Basis | None = None
    browser: FlowFigures | None = None


class Route(Struct, kw_only=True):
    """A way to PROMOTE that was open. To be proven, `bound` must reach `needed`."""

    name: Literal["quality", "cost", "latency", "no_worse"]
    estimate: float | None
    bound: float | None
    needed: float
    level: float
    proven: bool


class CaseChange(Struct, frozen=True, gc=False):
    case_id: str
    baseline: float
    candidate: float


class Slice(Struct, kw_only=True):
    """The paired cases that share a metadata value. `flagged` is after Holm's correction."""

    key: str
    value: str
    cases: int
    quality: Difference
    flagged: bool


class Margins(Struct, frozen=True):
    """The policy's quality margins, as signed differences."""

    reject_below: float
    no_worse_above: float
    promote_above: float


class Comparison(Struct, kw_only=True):
    """`worse` lists the cases that dropped most; `losses` counts them all."""

    paired_cases: int
    planned_cases: int
    quality: Difference | None
    wins: int
    losses: int
    ties: int
    margins: Margins
    routes: list[Route] = []
    decided_by: str | None = None
    more_cases_needed: int | None = None
    worse: list[CaseChange] = []
    slices: list[Slice] = []


class Gate(Struct, kw_only=True):
    """`value` is over the `known` of `total` trials. `passed` is None when the missing ones could tip it.

    Where `value` is a share of trials, `count` is how many they are. Under load, a gate may be on one
    `phase`, and a time counts the `slow_failures`: failed requests that were already over the threshold.
    """

    name: str
    value: float | None
    count: int | None = None
    unit: Unit = "rate"
    threshold: float
    bound: Literal["min", "max"] = "min"
    passed: bool | None
    known: int
    total: int
    baseline_value: float | None = None
    baseline_passed: bool | None = None
    phase: str | None = None
    slow_failures: int = 0

    @property
    def title(self) -> str:
        return self.name if self.phase is None else f"{self.name} in {self.phase}"


class Problem(Struct, kw_only=True):
    """Trials of one arm with one cause: how many, an example message, and the first of their cases."""

    arm: str
    category: str
    count: int
    message: str
    case_ids: list[str]


class Ranked(Struct, kw_only=True):
    """One of several candidates. It has a `utility` only if it passed every gate."""

    name: str
    label: str
    verdict: Verdict | None
    exit_code: ExitCode
    reason: str
    utility: Utility | None
    quality: float | None
    difference: Difference | None
    cost_usd: float | None
    cost_per_accepted_usd: float | None
    latency_p95_ms: float | None
    failed_gates: list[str]

    @property
    def outcome(self) -> str:
        return self.verdict or _WITHOUT_VERDICT[self.exit_code]


class EarlyStop(Struct, kw_only=True):
    """How far a run that was allowed to stop early went."""

    look: int
    looks: int
    unrun_cases: int


class Decision(Struct, kw_only=True):
    """What the policy makes of the evidence. `reasons[0]` is the one sentence on why.

    With named candidates it is about the `chosen` one, which `arms` holds both by name and as "candidate".
    """

    status: Status
    verdict: Verdict | None
    exit_code: ExitCode
    reasons: list[str]
    arms: dict[str, Arm] = {}
    comparison: Comparison | None = None
    gates: list[Gate] = []
    failures: list[Problem] = []
    missing_evidence: list[Problem] = []
    chosen: str | None = None
    ranking: list[Ranked] = []
    early_stop: EarlyStop | None = None
    phases: list[PhaseFigures] = []
    load: Load | None = None
    load_comparison: list[PhaseComparison] = []

    @property
    def candidate_arm(self) -> str:
        """The `arm` of the trials that the verdict is about."""
        return self.chosen or CANDIDATE

    @property
    def distinct_arms(self) -> dict[str, Arm]:
        """Each arm once, by the name that its trials have."""
        return {name: arm for name, arm in self.arms.items() if not (self.chosen and name == CANDIDATE)}

    @property
    def outcome(self) -> str:
        """The verdict or, where there is none, a word for how the run ended."""
        return self.verdict or _WITHOUT_VERDICT[self.exit_code]


_WITHOUT_VERDICT = {
    ExitCode.OK: "PASS",
    ExitCode.REJECTED: "FAIL",
    ExitCode.INVALID: "INVALID",
    ExitCode.INSUFFICIENT: "INSUFFICIENT EVIDENCE",
    ExitCode.INTERRUPTED: "INTERRUPTED",
}


class DatasetSummary(Struct, kw_only=True):
    digest: str | None
    cases: int


class SplitUse(Struct, kw_only=True):
    """A promotion run's use of the test split: how often this candidate, and any, had it before, and why."""

    dataset_version: int
    earlier_uses: int
    earlier_uses_by_any: int
    reason: str | None
    kept_in: str


class Estimate(Struct, kw_only=True):
    """What a run in `lane` would take. A cost is None where it cannot be known."""

    lane: str | None
    cases: int
    calls: int
    judge_calls: int
    cost_usd: float | None
    max_cost_usd: float | None
    budget_usd: float | None
    detectable_change: float | None


class ExportStatus(Struct, kw_only=True):
    """How many of a run's records a destination took, is still owed, and turned away."""

    destination: str
    required: bool
    sent: int
    pending: int
    rejected: int
    error: str | None = None
    url: str | None = None


class Result(Decision, kw_only=True):
    """A decision, and the run that it is about. `notes` qualify the evidence without changing the verdict.

    `git_sha` is where the decision was made. A browser's `evidence` may be from another commit.
    """

    schema_version: int = 1
    run_id: str
    name: str
    started_at: str
    duration_s: float = 0.0
    rerun_of: str | None = None
    lane: str | None = None
    dataset: DatasetSummary
    spent_usd: float | None = None
    notes: list[str] = []
    git_sha: str | None = None
    evidence: Basis | None = None
    job_url: str | None = None
    langfuse_url: str | None = None
    artifacts: str | None = None
    test_split: SplitUse | None = None
    estimates: list[Estimate] = []
    exports: list[ExportStatus] = []

    @property
    def outcome(self) -> str:
        """The static lane runs nothing, so nothing has passed."""
        return "VALID" if self.lane == "static" and self.exit_code == ExitCode.OK else super().outcome

    def raise_for_verdict(self) -> None:
        """Raise `RegressionError` unless the run would exit 0: too little evidence is no pass."""
        if self.exit_code != ExitCode.OK:
            raise RegressionError(self)
