"""The settings for whether a quality regression fails a run."""

from typing import Final, Literal

from pydantic import Field

from gatewright.suite.section import Settings

WHEN_STABLE: Final = "when-stable"
FailOnRegression = bool | Literal["when-stable"]
# As they are typed on a command line.
CHOICES: dict[str | None, FailOnRegression | None] = {
    None: None,
    "true": True,
    "false": False,
    WHEN_STABLE: WHEN_STABLE,
}


class StableAfter(Settings):
    windows: int = Field(default=2, ge=1, le=100, description="How many stable windows it takes.")
    runs: int = Field(default=7, ge=1, le=100, description="Complete nightly runs in a row with no REJECT.")
