"""A trial that is still to be made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gatewright.core.case import Case
from gatewright.core.trial import Trial
from gatewright.runner.budget import Hold
from gatewright.runner.grading import Criteria
from gatewright.targets import Request


@dataclass(slots=True)
class Job:
    """With `kept`, the answer is there already and only its missing scores are wanted."""

    position: int
    case: Case
    criteria: Criteria
    arm: str
    repeat: int
    kept: Trial | None = None
    user: Mapping[str, Any] | None = None
    traceparent: str | None = None
    hold: Hold = field(default_factory=Hold)

    @property
    def request(self) -> Request:
        return Request(self.case.input, self.case.id, self.repeat, self.user, self.traceparent)
