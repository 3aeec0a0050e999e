"""What all calls of a run share."""

from dataclasses import dataclass
from typing import Protocol

from gatewright.core.answer import Answer
from gatewright.runner.brake import Brake
from gatewright.runner.budget import Budget


class Cache(Protocol):
    def get(self, key: str) -> Answer | None: ...

    def put(self, key: str, answer: Answer) -> None: ...


@dataclass(frozen=True)
class Terms:
    """With `retries` None, rate limits get more tries than other faults."""

    timeout: float
    retries: int | None
    concurrency: int
    budget: Budget
    brake: Brake
    cache: Cache | None = None
    # Off where outages are what is being measured.
    stop_on_outage: bool = True
    # Off where the pressure is the point, as in a load test.
    slow_down: bool = True
