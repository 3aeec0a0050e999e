"""How gates are written: a number is a minimum, and `{max: ...}` a maximum."""

from gatewright.suite.section import Settings


class GateLimit(Settings):
    min: float | None = None
    max: float | None = None


Gates = dict[str, float | GateLimit]
