"""What every kind of target provides, and what a run lends to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from gatewright.core.answer import Answer, Barrier, CostSource, Effect
from gatewright.core.basis import Basis
from gatewright.core.browser import Evidence
from gatewright.core.failure import Category, Failure
from gatewright.core.trial import Trial
from gatewright.core.trust import Trust
from gatewright.suite.environment import Environment
from gatewright.suite.manifest import file_digests, manifest_of, matching_files
from gatewright.suite.section import Section, Settings
from gatewright.targets.python.executor import Executor


@dataclass(slots=True)
class Request:
    """All that a target learns of a case. The expected answer and the metadata are not here, by design."""

    input: Any
    case_id: str
    repeat: int = 0
    # The test user that a load run sends it as.
    user: Mapping[str, Any] | None = None
    # W3C trace context, when the run's traces are exported.
    traceparent: str | None = None


@dataclass(frozen=True)
class EarlierRun:
    """A stored run's candidate. `trial` finds nothing if the case is new, or its input has changed."""

    run_id: str
    digest: str
    repeats: int
    trial: Callable[[Request], Trial | None]
    basis: Basis | None


@dataclass(frozen=True)
class Host:
    """The services of a run that targets and checks may use."""

    environment: Environment
    earlier_run: Callable[[str, str], EarlierRun]
    executor: Executor = field(default_factory=Executor)
    # How far the judge with a digest was found to agree with people, if it has been calibrated.
    trust_in: Callable[[str], Trust | None] = lambda _: None
    has_users: bool = False
    # The flags `--live` and `--record`, and the suite's seconds for an attempt.
    live: bool = False
    record: bool = False
    timeout: float | None = None
    judge_models: dict[str, "Target"] = field(default_factory=dict)


class TargetSettings(Settings):
    files: list[str] = Field([], description="Globs of further files whose content makes this version.")
    version: str | None = Field(None, description="Any text; changing it changes the digest.")
    cost_per_call: float | None = Field(None, ge=0, description="USD, for calls that report no cost.")


class Target(ABC):
    settings_type: ClassVar[type[TargetSettings]]

    label: str
    provider: str
    model: str | None = None
    # False for saved answers, which spend nothing and give no latency evidence.
    live = True
    # Saved answers have only so many repeats.
    recorded_repeats: int | None = None
    # What saved answers were evidence of when a browser gave them.
    saved_basis: Basis | None = None
    barrier: Barrier = "none"
    # What a browser's trials are evidence of.
    evidence: Evidence | None = None
    # False where tool calls could not be seen, so that a check on them could not fail.
    reports_tools = True
    # The folder of code that it imports into this process.
    code_root: Path | None = None
    # Whether it applies the suite's timeout itself, as a target that runs elsewhere must.
    own_deadline = False
    # How long each call so far was held up on its way to another machine.
    delays_ms: Sequence[float] = ()
    # Whose fault a missed deadline is.
    on_timeout = Category.APP_TIMEOUT
    # Whether its calls report their cost, and whether that is known to be nothing.
    priced = False
    free = False
    price_hint = "Give the target a `cost_per_call`, or remove `budget_usd`."

    def __init__(self, section: Section, host: Host) -> None:
        self.section = section
        self.host = host
        self.notes: list[str] = []
        self.fallbacks: list[Target] = []

    @abstractmethod
    async def attempt(self, request: Request) -> Answer | Failure:
        """Make one call. The runner sets the deadline, and decides on retries."""

    def validate(self, input: Any) -> None:  # noqa: B027
        """Raise `InputError` if this input cannot be sent. Called for every case before any call."""

    def prompted(self, input: Any) -> Any:
        """What a call with this input sends, for a trace to show."""
        return input

    @cached_property
    def cost_per_call(self) -> float | None:
        given = self.section["cost_per_call"].value()
        return None if given is None else float(given)

    @property
    def has_price(self) -> bool:
        return self.priced or self.cost_per_call is not None

    @property
    def spends(self) -> bool:
        return self.live and not self.free and (self.priced or self.cost_per_call != 0)

    def max_cost(self, input: Any) -> float | None:
        """The most that one attempt can cost, where that is known beforehand."""
        return self.cost_per_call

    def likely_cost(self, input: Any) -> float | None:
        """A guess at the cost of one attempt, for an estimate before any call."""
        return self.max_cost(input) if self.spends else 0.0

    def flat_cost(self, billable: bool) -> tuple[float | None, CostSource]:
        """The cost of an attempt that reported none."""
        if self.free or (self.has_price and not billable):
            return 0.0, "suite"
        return self.cost_per_call, "unknown" if self.cost_per_call is None else "suite"

    def cache_key(self, input: Any) -> str | None:
        """A digest of the whole request, for a target whose answer depends on nothing else."""
        return None

    def take_effects(self, request: Request | None) -> list[Effect]:
        """The side effects that a request's attempts tried or, for None, all that are still untaken."""
        return []

    def keep_captures(self, artifacts: Path, run_id: str) -> None:  # noqa: B027
        """The run's artifact folder, for files that show a failure."""

    async def conclude(self, request: Request, trial: Trial) -> None:  # noqa: B027
        """For a target with `evidence`: called once a trial is graded, and before it is stored."""

    async def open(self) -> None:  # noqa: B027
        """Acquire connections or processes."""

    async def close(self) -> None:  # noqa: B027
        """Release what `open` acquired."""

    def contents(self) -> dict[str, str]:
        """Digests of what shapes the answers besides the settings, such as a prompt file or code."""
        return {}

    @cached_property
    def manifest(self) -> dict[str, Any]:
        files = [file for pattern in self.section["files"] for file in matching_files(pattern)]
        return manifest_of(self.section, self.contents() | file_digests(files, self.section.folder))
