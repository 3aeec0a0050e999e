"""The `monitor:` section: what production is held to, where its records come from, and who is told."""

from typing import Annotated, Literal

from pydantic import Field

from gatewright.suite.section import Settings

_SECONDS = {"m": 60, "h": 3600, "d": 86_400}
PERIOD = r"^[1-9]\d{0,3}[mhd]$"
_Period = Annotated[str, Field(pattern=PERIOD)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Factor = Annotated[float, Field(ge=1)]


def seconds(period: str) -> int:
    """Of `30m`, `1h` or `7d`."""
    return int(period[:-1]) * _SECONDS[period[-1]]


class LangfuseSource(Settings):
    name: str | None = Field(default=None, description="Only observations of this name.")
    environment: str | None = Field(default=None, description="Only those of this environment.")
    type: str | None = Field(default=None, description="Such as GENERATION. Default: each trace's root.")


class MonitorSettings(Settings):
    file: str | None = Field(default=None, description="A JSON Lines file of records, which may grow.")
    langfuse: LangfuseSource | None = Field(default=None, description="Take records from Langfuse.")
    windows: list[_Period] = Field(
        default=["1h", "24h"], min_length=1, max_length=4, description="The rolling windows."
    )
    min_count: int = Field(default=30, ge=1, description="Fewer values in a window say nothing.")
    objectives: dict[str, _Share | None] = Field(
        default={}, description="The least share, by objective or check. null turns one off."
    )
    max_fallback_depth: int = Field(default=0, ge=0, description="Deeper records miss `fallback`.")
    max_cost_ratio: _Factor | None = Field(default=1.5, description="Mean cost, against the last 7 days.")
    max_p95_ratio: _Factor | None = Field(default=1.5, description="p95 latency, against the last 7 days.")
    max_silence: _Period | None = Field(default="1h", description="The longest time without a new record.")
    max_sync_age: _Period | None = Field(default="1h", description="The longest wait in the outbox.")
    drift_margin: _Share = Field(default=0.05, description="A smaller fall from the reference is no drift.")
    judge_sample: _Share = Field(default=0.05, description="The share of records that the judge sees.")
    daily_budget_usd: float = Field(default=2, ge=0, description="For the judge, in a UTC day.")
    review_sample: _Share = Field(default=0.01, description="The share of records that people see.")
    review_cap: int = Field(default=200, ge=0, description="No failure is queued while so many are open.")
    webhook: str | None = Field(default=None, description="Where alerts go. A secret: use ${NAME}.")
    webhook_format: Literal["slack", "discord", "json"] | None = Field(
        default=None, description="Default: by the webhook's host, and else json."
    )
    cooldown: _Period = Field(default="30m", description="The least time between two alerts.")
    interval: float = Field(default=60, ge=1, le=86_400, description="Seconds between rounds.")
