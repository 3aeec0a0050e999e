"""Lanes: how many cases a run takes, how often, and for how much."""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from gatewright.suite.section import Settings

STATIC, SMOKE, NIGHTLY, PROMOTION = "static", "smoke", "nightly", "promotion"
# The lane of `gatewright load`, which `run` cannot choose.
LOAD = "load"
MAX_REPEATS = 1000
Repeats = Annotated[int, Field(ge=1, le=MAX_REPEATS)]
Dollars = Annotated[float, Field(ge=0)]


@dataclass(frozen=True)
class Lane:
    """None means all cases, the suite's repeats, no budget. A run that is behind goes on to `max_cases`."""

    name: str | None = None
    cases: int | None = None
    max_cases: int | None = None
    repeats: int | None = None
    budget_usd: float | None = None

    def repeats_for(self, recorded: int | None) -> int:
        """Saved answers have only so many."""
        return min(self.repeats, recorded) if self.repeats and recorded else self.repeats or recorded or 1


LANES = {
    None: Lane(),
    STATIC: Lane(STATIC),
    SMOKE: Lane(SMOKE, cases=20, max_cases=120, repeats=1, budget_usd=2),
    NIGHTLY: Lane(NIGHTLY, cases=120, budget_usd=10),
    PROMOTION: Lane(PROMOTION, repeats=3, budget_usd=25),
}


class PromotionSettings(Settings):
    repeats: Repeats | None = Field(default=None, description="Trials per case and arm.")
    budget_usd: Dollars | None = Field(default=None, description="A ceiling on the lane's spend.")


class NightlySettings(PromotionSettings):
    cases: int | None = Field(None, ge=1, description="The size of the sample.")


class SmokeSettings(NightlySettings):
    max_cases: int | None = Field(None, ge=1, description="How far a candidate that is behind is followed.")


class LaneOverrides(Settings):
    smoke: SmokeSettings | None = Field(default=None, description="For a pull request.")
    nightly: NightlySettings | None = Field(default=None, description="For the default branch.")
    promotion: PromotionSettings | None = Field(default=None, description="For a release.")
    stratify: list[str] | str | None = Field(
        None, description="The metadata that samples are balanced by. Default: each key with few values."
    )


def lane_of(
    name: str | None, overrides: LaneOverrides | None, repeats: int | None, budget_usd: float | None
) -> Lane:
    """`repeats` and `budget_usd` are the suite's. The lower of two budgets wins."""
    given = getattr(overrides, name or "", None)
    lane = replace(LANES.get(name, Lane(name)), **given.model_dump(exclude_none=True) if given else {})
    budgets = [budget for budget in (lane.budget_usd, budget_usd) if budget is not None]
    return replace(lane, repeats=lane.repeats or repeats, budget_usd=min(budgets, default=None))
