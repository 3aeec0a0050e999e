"""What a load run measured. These are parts of `result.json`."""

from typing import Literal

from msgspec import Struct

from gatewright.core.figures import Difference, Percentiles

Pace = Literal["batch", "concurrency", "rate"]


class Statuses(Struct, frozen=True):
    success: int = 0
    error: int = 0
    timeout: int = 0
    no_answer: int = 0


class Routing(Struct, frozen=True):
    """Shares of the `requests` to which a `tools` check applies."""

    requests: int
    exact: float
    contains: float


class Figures(Struct, kw_only=True):
    """Of some requests. Times are those of the successes, and `throughput` is successes a second.

    `error_rate` counts every kind of failure. `grades` has each label's share, and `cost_usd` is the total.
    """

    name: str
    requests: int
    statuses: Statuses
    latency_ms: Percentiles | None
    first_byte_ms: Percentiles | None
    first_token_ms: Percentiles | None
    throughput: float | None
    error_rate: float | None
    timeout_rate: float | None
    routing: Routing | None
    grades: dict[str, float | None]
    scored: int
    accepted: int
    quality: float | None
    cost_usd: float | None


class PhaseFigures(Figures, kw_only=True):
    """Seconds are from the start of the load. A phase that never started has none."""

    kind: Pace
    level: float
    started_s: float | None = None
    ended_s: float | None = None
    peak_in_flight: int | None = None
    lag_p95_ms: float | None = None
    bottleneck: str | None = None


class Bucket(Struct, kw_only=True):
    """A stretch of time. `successes` and `failures` ended in it; the rest is of the requests `sent` in it."""

    start_s: float
    end_s: float
    sent: int
    successes: int
    failures: int
    timeouts: int
    peak_in_flight: int
    latency_ms: Percentiles | None
    quality: float | None


class Coverage(Struct, kw_only=True):
    """`not_expected` and `not_listed` need the `app_tools`, and are None without them."""

    app_tools: list[str] | None
    not_expected: list[str] | None
    never_reached: list[str]
    not_listed: list[str] | None


class QualityStep(Struct, kw_only=True):
    """A heavier phase minus a lighter one, on the cases that they share.

    A failed request scores 0 in `with_failures`, and is left out of `answers_only`.
    """

    lighter: str
    heavier: str
    cases: int
    with_failures: Difference
    answered_cases: int
    answers_only: Difference | None


class QualityTrend(Struct, kw_only=True):
    """Whether quality fell as load rose."""

    finding: Literal["fell", "held", "unclear"]
    statement: str
    steps: list[QualityStep] = []


class Load(Struct, kw_only=True):
    """All of a load run but its phases. A request counts for each tool that it expected, or called."""

    overall: Figures
    by_expected_tool: list[Figures]
    by_called_tool: list[Figures]
    coverage: Coverage | None
    timeline: list[Bucket]
    quality_trend: QualityTrend


class PhaseComparison(Struct, kw_only=True):
    """The phases of one name in two load runs. A run that has no such phase has None."""

    name: str
    baseline: PhaseFigures | None
    candidate: PhaseFigures | None
