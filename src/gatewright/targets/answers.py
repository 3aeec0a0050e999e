"""Brings what apps and providers return into the one shape of an `Answer`."""

import math
import re
from dataclasses import astuple, fields
from decimal import Decimal
from typing import Any

import msgspec

from gatewright.core.answer import Answer, Usage
from gatewright.core.failure import Category, Failure
from gatewright.core.size import size_of
from gatewright.core.text import map_text, well_formed
from gatewright.core.tool_calls import MAX_NESTING, too_deep

MAX_ANSWER_BYTES = 32 * 2**20
_THINKING = re.compile(r"\s*<(think|thinking)>(.*?)(?:</\1>\s*|\Z)", re.DOTALL)
# Some chat templates open the tag themselves, so that the reply only closes it.
_THOUGHT = re.compile(r"((?!.*<think>))(.*?)</think>\s*\n\s*", re.DOTALL)
_INVISIBLE = re.compile(r"[\s\u200b-\u200d\u2060\ufeff]*")
_SDK_NAMES = {
    "prompt_tokens": "input_tokens",
    "completion_tokens": "output_tokens",
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "promptTokens": "input_tokens",
    "completionTokens": "output_tokens",
}
# Anthropic counts these beside `input_tokens`, not in it.
_BESIDE_INPUT = {
    "cache_read_input_tokens": "cache_read_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
}


def settled(answer: Answer) -> Answer | Failure:
    """The rules that hold for every kind of target: reasoning is kept apart, and nothing is no answer."""
    output = answer.output
    text = output if isinstance(output, str) else ""
    if _is_too_large(answer):
        return too_large()
    if (not text and too_deep(output)) or (answer.context and any(map(too_deep, answer.context))):
        return Failure(Category.APP_ERROR, f"the answer is nested more than {MAX_NESTING} levels deep")
    if "think" in text and (thinking := _THINKING.match(output) or _THOUGHT.match(output)):
        answer.reasoning, answer.output = thinking[2].strip(), output[thinking.end() :]
    if answer.output is None or (isinstance(answer.output, str) and _INVISIBLE.fullmatch(answer.output)):
        if not answer.tools:
            return Failure(Category.NO_ANSWER, "the answer is empty", answer)
        answer.output = ""
    return answer


def _is_too_large(answer: Answer) -> bool:
    if type(answer.output) is str and not (answer.context or answer.tools):
        return len(answer.output) > MAX_ANSWER_BYTES
    parts = [answer.output, answer.context, [(call.name, call.arguments) for call in answer.tools]]
    return size_of(parts, MAX_ANSWER_BYTES) > MAX_ANSWER_BYTES


def too_large() -> Failure:
    return Failure(Category.APP_ERROR, f"the answer is larger than the limit of {MAX_ANSWER_BYTES >> 20} MB")


def as_json_data(value: Any) -> Any:
    """Raises `TypeError` for what JSON cannot hold. Dataclasses, pydantic models and arrays are converted."""
    if type(value) is str:
        return value
    return map_text(msgspec.to_builtins(value, str_keys=True, enc_hook=_unwrapped), well_formed)


def _unwrapped(value: Any) -> Any:
    if isinstance(value, str):
        return str.__str__(value)
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"the type {type(value).__name__} is not JSON data")


def as_cost(value: Any) -> float | None:
    """A reported cost in USD. Anything that is not one is unknown, never 0."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | str):
        return None
    try:
        cost = float(value)
    except (ValueError, OverflowError):
        return None
    return cost if 0 <= cost < math.inf else None


def as_usage(given: Any) -> Usage | None:
    """From a `Usage`, or the counts as any provider's SDK names them. Raises `ValueError` for others."""
    if given is None:
        return None
    data = msgspec.convert(as_json_data(given), dict[str, Any])
    counts = {_SDK_NAMES.get(name, name): count for name, count in data.items() if count is not None}
    details = counts.get("prompt_tokens_details") or counts.get("input_tokens_details")
    if isinstance(details, dict) and details.get("cached_tokens"):
        counts["cache_read_tokens"] = details["cached_tokens"]
    for name in _BESIDE_INPUT.keys() & counts.keys():
        counts[_BESIDE_INPUT[name]] = counts[name]
        if "input_tokens" in data:
            counts["input_tokens"] += counts[name]
    usage = msgspec.convert(
        {each.name: counts[each.name] for each in fields(Usage) if each.name in counts}, Usage
    )
    if min(astuple(usage)) < 0:
        raise ValueError("a token count is negative")
    return usage
