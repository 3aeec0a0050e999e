"""What a target gives back. Apps build these, so only the standard library is imported."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, astuple, dataclass
from functools import reduce
from operator import add
from typing import Any, Literal, TypeVar

from gatewright.core.browser import BrowserRecord

CostSource = Literal["provider", "suite", "price_table", "unknown"]
# How far an evaluation is kept from having side effects.
Barrier = Literal["enforced", "cooperative", "none"]


@dataclass(frozen=True, slots=True)
class Usage:
    """Token counts. `input_tokens` includes the cache counts, and `output_tokens` includes reasoning."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(sum, zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: Any = None


@dataclass(frozen=True, slots=True)
class Turn:
    """One exchange of a scripted conversation."""

    user: Any
    output: Any
    tools: tuple[ToolCall, ...] = ()


@dataclass(frozen=True, slots=True)
class ModelCall:
    """A call to a model that an app made on its own, and reported."""

    model: str
    usage: Usage | None = None
    cost_usd: float | None = None
    cost_source: CostSource = "unknown"
    latency_ms: float | None = None


@dataclass(frozen=True, slots=True)
class Effect:
    """Something that an app tried to do to the world. Unless it was `blocked`, a stand-in took its place."""

    name: str
    detail: str
    blocked: bool


@dataclass(slots=True)
class Answer:
    """An app's output (text or JSON data), and what else it knows of the call."""

    output: Any
    _: KW_ONLY
    context: Sequence[Any] = ()
    tools: Sequence[ToolCall] = ()
    usage: Usage | None = None
    model: str | None = None
    cost_usd: float | None = None
    cost_source: CostSource = "unknown"
    model_calls: Sequence[ModelCall] = ()
    turns: Sequence[Turn] = ()
    reasoning: str | None = None
    latency_ms: float | None = None
    first_byte_ms: float | None = None
    first_token_ms: float | None = None
    browser: BrowserRecord | None = None


Summable = TypeVar("Summable", int, float, Usage)


def known_sum(parts: Sequence[Summable | None]) -> Summable | None:
    """Of costs, times or usage. It is unknown if any part is, or there are none."""
    known = [part for part in parts if part is not None]
    return reduce(add, known) if known and len(known) == len(parts) else None
