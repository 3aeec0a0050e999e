"""An answer while it arrives. Only well-typed values get out of here."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from gatewright.core.answer import Answer, Usage
from gatewright.core.failure import Category, Failure
from gatewright.core.text import as_text
from gatewright.core.tool_calls import tool_calls
from gatewright.targets.answers import as_cost

CUT_OFF = "the answer was cut off"
_FINE = frozenset(
    {"stop", "tool_calls", "function_call", "eos", "completed", "end_turn", "stop_sequence", "tool_use"}
)
_AT_LIMIT = (Category.TRUNCATED, CUT_OFF)
_FILTERED = (Category.REFUSED, "the provider filtered the answer")
_STOPS = {
    "length": _AT_LIMIT,
    "max_tokens": _AT_LIMIT,
    "max_output_tokens": _AT_LIMIT,
    "model_context_window_exceeded": (Category.TRUNCATED, f"{CUT_OFF} at the model's context window"),
    "refusal": (Category.REFUSED, "the model refused to answer"),
    "content_filter": _FILTERED,
    "content_filtered": _FILTERED,
    "guardrail_intervened": (Category.REFUSED, "a guardrail blocked the answer"),
    "error": (Category.UNAVAILABLE, "the provider failed while it answered"),
}
_MAX_COUNT = 2**40


@dataclass(slots=True)
class Draft:
    """`stop` is why the model stopped, and `error` a reply or event that reports one.

    A stream is `complete` once it has said that the answer is, and `closed` when nothing more can follow.
    """

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    refusal: list[str] = field(default_factory=list)
    calls: dict[Hashable, tuple[str, list[str]]] = field(default_factory=dict)
    latest_call: dict[Hashable, Hashable] = field(default_factory=dict)
    counts: dict[str, Any] = field(default_factory=dict)
    model: Any = None
    stop: Any = None
    error: Any = None
    complete: bool = False
    closed: bool = False

    def begin_call(self, key: Hashable, name: Any, arguments: Any = None) -> None:
        self.calls[key] = (checked_text(name), [])
        self.extend_call(key, arguments)

    def extend_call(self, key: Hashable, arguments: Any) -> None:
        if arguments and key in self.calls:
            self.calls[key][1].append(as_text(arguments))

    def count(self, usage: Any) -> None:
        """Counts are cumulative: a later one replaces an earlier one."""
        if isinstance(usage, dict):
            self.counts.update((name, value) for name, value in usage.items() if value is not None)

    def answer(self, usage: Usage | None) -> Answer:
        calls = [{"name": name, "arguments": "".join(parts)} for name, parts in self.calls.values()]
        answer = Answer(
            "".join(self.text),
            tools=tool_calls(calls) if calls else (),
            reasoning="".join(self.reasoning) or None,
            usage=usage,
            model=self.model if self.model and isinstance(self.model, str) else None,
        )
        if "cost" in self.counts and (cost := _reported_cost(self.counts)) is not None:
            answer.cost_usd, answer.cost_source = cost, "provider"
        return answer

    def judged(self, answer: Answer) -> Answer | Failure:
        """The answer, if the model stopped for a good reason. An unknown reason is not one."""
        if self.refusal:
            return Failure(Category.REFUSED, "".join(self.refusal), answer)
        if checked_text(self.stop) in _FINE:
            return answer
        stop = _STOPS.get(self.stop, (Category.APP_ERROR, f"the model stopped with {self.stop!r}"))
        return Failure(*stop, answer)


def checked_text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected text, not {type(value).__name__}")
    return value


def append(parts: list[str], value: Any) -> None:
    if value is not None and checked_text(value):
        parts.append(value)


def tokens(counts: Any, name: str) -> int | None:
    """A count that is not one is unknown."""
    value = counts.get(name) if isinstance(counts, dict) else None
    return (
        int(value) if type(value) in (int, float) and value is not None and 0 <= value < _MAX_COUNT else None
    )


def usage_including_cache(input: int | None, output: int | None, details: Any) -> Usage | None:
    """OpenAI's way to count."""
    if input is None or output is None:
        return None
    read, written = tokens(details, "cached_tokens"), tokens(details, "cache_write_tokens")
    return Usage(input, output, read or 0, written or 0)


def usage_beside_cache(counts: Any, *names: str) -> Usage | None:
    """Anthropic's and Bedrock's way. `names` are those of the input, output, cache read and cache write."""
    input, output, read, written = (tokens(counts, name) for name in names)
    if input is None or output is None:
        return None
    return Usage(input + (read or 0) + (written or 0), output, read or 0, written or 0)


def _reported_cost(counts: dict[str, Any]) -> float | None:
    """With the user's own upstream key, OpenRouter's `cost` is only its fee."""
    cost = as_cost(counts["cost"])
    if cost is None or not counts.get("is_byok"):
        return cost
    details = counts.get("cost_details")
    upstream = as_cost(details.get("upstream_inference_cost")) if isinstance(details, dict) else None
    return None if upstream is None else cost + upstream
