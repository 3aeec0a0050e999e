"""The unit of evidence: one arm's answer to one case, once. A trial is a line of `trials.jsonl`."""

from typing import Any, Literal

from msgspec import Struct

from gatewright.core.answer import CostSource, ToolCall, Usage
from gatewright.core.failure import Category

BASELINE = "baseline"
CANDIDATE = "candidate"

TrialStatus = Literal["success", "error", "timeout", "no_answer"]


class Attempt(Struct, kw_only=True, gc=False):
    """One call. A transport retry is another attempt of the same trial, never a repeat."""

    provider: str
    model: str | None = None
    served_model: str | None = None
    error: str | None = None
    error_category: Category | None = None
    latency_ms: float | None = None
    usage: Usage | None = None
    cost_usd: float | None = None
    cost_source: CostSource = "unknown"


class Trial(Struct, kw_only=True, gc=False):
    """`scores` and `passed` have a key for each check that applies to the case; None is missing evidence.

    A failure of the target's own scores 0 on every check. An external one has `external` set and no scores.
    """

    case_id: str
    arm: str
    repeat: int = 0
    status: TrialStatus = "success"
    output: Any = None
    scores: dict[str, float | None]
    passed: dict[str, bool | None]
    notes: dict[str, str] | None = None
    quality: float | None
    accepted: bool | None
    error: str | None = None
    error_category: Category | None = None
    external: bool = False
    valid_structure: bool | None = None
    tools: tuple[str, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    context: tuple[Any, ...] = ()
    reasoning: str | None = None
    usage: Usage | None = None
    served_model: str | None = None
    latency_ms: float | None = None
    first_byte_ms: float | None = None
    first_token_ms: float | None = None
    cost_usd: float | None = None
    attempts: tuple[Attempt, ...] = ()
