"""How gates are written: a number is a minimum, and `{max: ...}` a maximum."""

from pydantic import Field

from gatewright.suite.section import Settings


class GateLimit(Settings):
    min: float | None = Field(default=None, description="The least that passes.")
    max: float | None = Field(default=None, description="The most that passes.")


Gates = dict[str, float | GateLimit]
