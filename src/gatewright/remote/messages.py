"""What a worker sends back."""

from dataclasses import dataclass, field

from gatewright.core.answer import Answer, Effect
from gatewright.core.failure import Failure


@dataclass(slots=True)
class Reply:
    """A worker's attempt. `secrets` are those in it that the coordinator may not know to redact."""

    result: Answer | Failure
    effects: list[Effect] = field(default_factory=list)
    secrets: dict[str, str] = field(default_factory=dict)
    elapsed_ms: float = 0.0


@dataclass(slots=True)
class Delivery:
    """A reply, the number of the worker that made it, and how many sendings were lost before."""

    reply: Reply
    worker: int
    lost: int


@dataclass(slots=True)
class Farewell:
    """The effects outside any trial, by arm, that a worker has seen by the end."""

    strays: dict[str, list[Effect]]
    secrets: dict[str, str]
