"""The unit of evidence: one arm's answer to one case, once. A trial is a line of `trials.jsonl`."""

from typing import Any, Literal

from msgspec import Struct

from gatewright.core.answer import Answer, CostSource, Effect, ModelCall, ToolCall, Turn, Usage
from gatewright.core.browser import BrowserRecord
from gatewright.core.failure import Category

BASELINE = "baseline"
CANDIDATE = "candidate"

TrialStatus = Literal["success", "error", "timeout", "no_answer"]


class Attempt(Struct, kw_only=True, gc=False):
    """One call. A transport retry is another attempt of the same trial, never a repeat.

    `started_at` is in seconds since 1970.
    """

    provider: str
    model: str | None = None
    served_model: str | None = None
    fallback_depth: int = 0
    error: str | None = None
    error_category: Category | None = None
    started_at: float | None = None
    latency_ms: float | None = None
    usage: Usage | None = None
    cost_usd: float | None = None
    cost_source: CostSource = "unknown"
    cached: bool = False


class LoadMark(Struct, kw_only=True, gc=False):
    """Where a request stood in a load run. Routing is None unless a `tools` check applies to its case.

    `sent_s` is when it was due, from the start of the load. `lag_ms` is how much later it left.
    """

    sent_s: float
    lag_ms: float
    in_flight: int
    user: int | None = None
    expected_tools: tuple[str, ...] | None = None
    routing_exact: bool | None = None
    routing_contains: bool | None = None


class Trial(Struct, kw_only=True, gc=False):
    """`scores` and `passed` have a key for each check that applies to the case; None is missing evidence.

    A failure of the target's own scores 0 on every check. An external one has `external` set and no scores.
    `redacted` says that the checks saw another answer than the one kept here.
    `ratings` are people's, from 0 to 1, which a rescore takes from the review queue.
    `carried_from` names the run that made a trial which a resumed run kept.
    """

    case_id: str
    arm: str
    repeat: int = 0
    status: TrialStatus = "success"
    output: Any = None
    scores: dict[str, float | None]
    passed: dict[str, bool | None]
    notes: dict[str, str] | None = None
    labels: dict[str, str] | None = None
    ratings: dict[str, float] | None = None
    quality: float | None
    accepted: bool | None
    error: str | None = None
    error_category: Category | None = None
    external: bool = False
    redacted: bool = False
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
    judge_attempts: tuple[Attempt, ...] = ()
    turns: tuple[Turn, ...] = ()
    model_calls: tuple[ModelCall, ...] = ()
    effects: tuple[Effect, ...] = ()
    carried_from: str | None = None
    phase: str | None = None
    load: LoadMark | None = None
    browser: BrowserRecord | None = None

    @property
    def unscored(self) -> bool:
        return self.accepted is None or None in self.scores.values()


def answer_of(trial: Trial) -> Answer:
    """The answer that a trial kept, for scoring it again."""
    return Answer(
        trial.output,
        context=trial.context,
        tools=trial.tool_calls,
        usage=trial.usage,
        model=trial.served_model,
        cost_usd=trial.cost_usd,
        cost_source=trial.attempts[-1].cost_source if trial.attempts else "unknown",
        model_calls=trial.model_calls,
        turns=trial.turns,
        reasoning=trial.reasoning,
        latency_ms=trial.latency_ms,
        first_byte_ms=trial.first_byte_ms,
        first_token_ms=trial.first_token_ms,
        browser=trial.browser,
    )
