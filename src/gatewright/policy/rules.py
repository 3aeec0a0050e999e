"""What a suite asks of a release."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil, inf, isclose
from typing import Any, Literal

_SHARES = (
    "promote_gain",
    "reject_drop",
    "tolerated_drop",
    "cost_saving",
    "latency_saving",
    "min_paired_share",
    "min_baseline_completion",
    "sound_baseline_completion",
    "quality_weight",
    "completion_weight",
    "cost_weight",
    "latency_weight",
)
_RANGES = dict.fromkeys(_SHARES, (0.0, 1.0)) | {
    "level": (0.0001, 0.25),
    "resamples": (1000, 200_000),
    "min_cases": (1, inf),
    "latency_floor_ms": (0, inf),
}
_MIN_DRAWS_PAST_A_BOUND = 10
_MAX_DRAWS = 1_000_000


def at_least(value: float, threshold: float) -> bool:
    """`>=`, but a sum that misses by a rounding error has not missed."""
    return value >= threshold or isclose(value, threshold, rel_tol=1e-10, abs_tol=1e-15)


@dataclass(frozen=True)
class Limit:
    threshold: float
    bound: Literal["min", "max"] = "min"

    def allows(self, value: float) -> bool:
        return at_least(value, self.threshold) if self.bound == "min" else at_least(self.threshold, value)


def _setting(default: Any, description: str) -> Any:
    return field(default=default, metadata={"description": description})


@dataclass(frozen=True)
class Policy:
    """How a verdict is reached. Margins, savings and shares are fractions: 0.05 is 5 points, or 5%."""

    goal: Literal["better", "no_worse"] = _setting(
        "better", "`no_worse` opens that route, as when leaving a retired model."
    )
    promote_gain: float = _setting(0.05, "The gain that the quality route must prove.")
    reject_drop: float = _setting(0.02, "How large a real drop must be to REJECT.")
    tolerated_drop: float = _setting(0.02, "The drop that 'no worse' must rule out.")
    cost_saving: float = _setting(0.20, "The saving that the cost route must prove.")
    latency_saving: float = _setting(0.20, "The saving that the latency route must prove.")
    latency_floor_ms: float = _setting(100.0, "The baseline's p95 above which the latency route opens.")
    min_cases: int = _setting(50, "The paired cases needed to PROMOTE.")
    level: float = _setting(0.025, "The chance that one bound is wrong.")
    resamples: int = _setting(10_000, "Bootstrap draws: 1,000 to 200,000, and at least 10 / `level`.")
    min_paired_share: float = _setting(0.95, "The share of cases that need a score from both arms.")
    min_baseline_completion: float = _setting(0.5, "Below this, the set-up is broken.")
    sound_baseline_completion: float = _setting(
        0.95, "Below this, a PROMOTE must also hold on what the baseline completed."
    )
    quality_weight: float = _setting(0.50, "Quality's weight in utility.")
    completion_weight: float = _setting(0.25, "Completion's weight in utility.")
    cost_weight: float = _setting(0.15, "Cost's weight in utility.")
    latency_weight: float = _setting(0.10, "Latency's weight in utility.")

    def __post_init__(self) -> None:
        if self.goal not in ("better", "no_worse"):
            raise ValueError(f"goal must be 'better' or 'no_worse', not {self.goal!r}")
        for name, (lowest, highest) in _RANGES.items():
            if not lowest <= (value := getattr(self, name)) <= highest:
                allowed = f"at least {lowest:g}" if highest == inf else f"between {lowest:g} and {highest:g}"
                raise ValueError(f"{name} must be {allowed}, not {value!r}")
        if not at_least(self.level * self.resamples, _MIN_DRAWS_PAST_A_BOUND):
            enough = _MIN_DRAWS_PAST_A_BOUND / self.level
            raise ValueError(f"resamples must be at least {enough:.0f} for a level of {self.level:g}")
        if not self.quality_weight + self.completion_weight:
            raise ValueError("quality_weight and completion_weight must not both be 0")

    def resamples_for(self, level: float) -> int:
        """More than were asked for, where a bound lies far out in the tail."""
        return max(self.resamples, min(ceil(_MIN_DRAWS_PAST_A_BOUND / level), _MAX_DRAWS))


@dataclass(frozen=True)
class Rules:
    """`gates` overrides the default limits by metric; `check_gates` gives gate checks their pass rates.

    `labels` has those that each judge can give. `promotion_blockers` say why nothing may PROMOTE.
    """

    policy: Policy = Policy()
    gates: Mapping[str, Limit] = field(default_factory=dict)
    check_gates: Mapping[str, float] = field(default_factory=dict)
    structure_checks: frozenset[str] = frozenset()
    seed: int = 0
    promotion: bool = False
    promotion_blockers: tuple[str, ...] = ()
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
