"""What a run of tests found: its `result.json`."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal, Self

from msgspec import Struct, field

from gatewright.core.result import ExitCode

Status = Literal["passed", "failed", "blocked"]
BUILD, DOCS = "build", "docs"


class Case(Struct, frozen=True):
    """One test, as its runner reported it."""

    group: str
    name: str
    state: Literal["passed", "failed", "skipped"]
    seconds: float = 0
    message: str = ""
    detail: str = ""

    @property
    def title(self) -> str:
        return self.name if self.group in ("", self.name) else f"{self.group}: {self.name}"


class Counts(Struct, frozen=True):
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    @classmethod
    def of(cls, cases: Iterable[Case]) -> Self:
        states = Counter(case.state for case in cases)
        return cls(states["passed"], states["failed"], states["skipped"])

    def __str__(self) -> str:
        parts = ((self.passed, "passed"), (self.failed, "failed"), (self.skipped, "skipped"))
        return ", ".join(f"{number} {state}" for number, state in parts if number) or "no test"


class Coverage(Struct, frozen=True):
    covered: int
    lines: int


class StepResult(Struct, kw_only=True):
    """A service's build, or one layer of its tests. Files are relative to the run's folder."""

    service: str
    layer: str
    status: Status
    reason: str
    seconds: float = 0
    tests: Counts | None = None
    failures: list[str] = []
    log: str | None = None
    artifacts: list[str] = []

    @property
    def name(self) -> str:
        return DOCS if self.layer == DOCS else f"{self.service}.{self.layer}"


class Lane(Struct, frozen=True):
    """One layer, over all services. `tests` counts only those in reports."""

    status: Status
    services: list[str]
    tests: Counts | None
    seconds: float


class Repair(Struct, frozen=True):
    status: Literal["skipped", "discarded", "kept"]
    reason: str
    branch: str | None = None
    pull_request: str | None = None


class TestReport(Struct, kw_only=True):
    """`layers` is None if all were asked for. `clean` says that the files were those of `commit`."""

    __test__ = False  # pytest goes by the name

    schema_version: int = 1
    exit_code: ExitCode
    reasons: list[str]
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    commit: str | None = None
    clean: bool = False
    pipeline_digest: str | None = None
    services: list[str] = []
    layers: list[str] | None = None
    lanes: dict[str, Lane] = {}
    steps: list[StepResult] = []
    coverage: Coverage | None = None
    notes: list[str] = []
    repair: Repair | None = None

    @property
    def outcome(self) -> str:
        names = {ExitCode.OK: "PASSED", ExitCode.REJECTED: "FAILED", ExitCode.INSUFFICIENT: "BLOCKED"}
        return names.get(self.exit_code, self.exit_code.name)


def worst(steps: Iterable[StepResult]) -> Status:
    """A failure is a finding, whatever else could not run."""
    found = {step.status for step in steps}
    return "failed" if "failed" in found else "blocked" if "blocked" in found else "passed"
