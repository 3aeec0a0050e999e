"""The `load:` section: who sends requests, and at what pace."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from gatewright.suite.gates import Gates
from gatewright.suite.section import Settings

MAX_IN_FLIGHT = 20_000
_InFlight = Annotated[int, Field(ge=1, le=MAX_IN_FLIGHT)]


class UsersSettings(Settings):
    count: int = Field(ge=1, le=10_000, description="How many users to make.")
    setup: str | list[str] = Field(description="file.py:function, or a command, that makes one user.")
    teardown: str | list[str] = Field(description="The same, to remove one.")


class PreflightSettings(Settings):
    health: str | None = Field(None, description="A URL that must answer a GET with 2xx.")


class Phase(Settings):
    name: str = Field(min_length=1, max_length=60, description="Names the phase in reports.")
    where: dict[str, Any] = Field({}, description="Send only cases with this metadata.")
    batch: _InFlight | None = Field(None, description="Send this many at once, and wait for them all.")
    pause: float = Field(0, ge=0, description="Seconds between batches.")
    concurrency: _InFlight | None = Field(None, description="Keep this many in flight.")
    rate: Annotated[float, Field(gt=0, le=100_000)] | None = Field(None, description="Requests a second.")
    duration: Annotated[float, Field(gt=0, le=86_400)] | None = Field(
        None, description="Seconds to send for."
    )
    requests: int | None = Field(None, ge=1, description="How many to send. Default: each case once.")
    gates: Gates = Field({}, description="Limits on this phase's figures.")

    @model_validator(mode="after")
    def _one_pace(self) -> Self:
        if sum(pace is not None for pace in (self.batch, self.concurrency, self.rate)) != 1:
            raise ValueError("A phase has exactly one of `batch`, `concurrency` and `rate`")
        if self.pause and not self.batch:
            raise ValueError("`pause` is the time between batches, and this phase has none")
        return self

    @property
    def kind(self) -> Literal["batch", "concurrency", "rate"]:
        return "batch" if self.batch else "concurrency" if self.concurrency else "rate"

    @property
    def level(self) -> float:
        return self.batch or self.concurrency or self.rate or 0


class LoadSettings(Settings):
    users: UsersSettings | None = Field(
        default=None, description="Made before the load, and removed after it."
    )
    preflight: PreflightSettings | None = Field(default=None, description="What must work before any load.")
    phases: list[Phase] = Field(min_length=1, max_length=100, description="They run one after the other.")
    tools: list[str] | dict[str, Any] | None = Field(
        None, description="All of the app's tools: a list, or {mcp: URL or command} to ask its server."
    )
