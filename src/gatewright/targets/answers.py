"""Brings what apps and providers return into the one shape of an `Answer`."""

import json
import math
import re
from decimal import Decimal
from typing import Any

import msgspec

from gatewright.core.answer import Answer, ToolCall
from gatewright.core.failure import Category, Failure
from gatewright.core.text import map_text, well_formed

MAX_ANSWER_BYTES = 32 * 2**20
MAX_NESTING = 100
_THINKING = re.compile(r"\s*<(think|thinking)>(.*?)(?:</\1>\s*|\Z)", re.DOTALL)


def settled(answer: Answer) -> Answer | Failure:
    """The rules that hold for every kind of target: reasoning is kept apart, and nothing is no answer."""
    output = answer.output
    if not isinstance(output, str):
        if _too_deep(output):
            return Failure(Category.APP_ERROR, f"the answer is nested more than {MAX_NESTING} levels deep")
    elif len(output) > MAX_ANSWER_BYTES:
        return too_large()
    elif thinking := _THINKING.match(output):
        answer.reasoning, answer.output = thinking[2].strip(), output[thinking.end() :]
    if answer.output is None or (isinstance(answer.output, str) and not answer.output.strip()):
        if not answer.tools:
            return Failure(Category.NO_ANSWER, "the answer is empty", answer)
        answer.output = ""
    return answer


def too_large() -> Failure:
    return Failure(Category.APP_ERROR, f"the answer is larger than the limit of {MAX_ANSWER_BYTES >> 20} MB")


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        containers = [
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        ]
        if not (level := [item for container in containers for item in container]):
            return False
    return True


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
    raise TypeError(f"a {type(value).__name__} is not JSON data")


def as_cost(value: Any) -> float | None:
    """A reported cost in USD. Anything that is not one is unknown, never 0."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | str):
        return None
    try:
        cost = float(value)
    except (ValueError, OverflowError):
        return None
    return cost if 0 <= cost < math.inf else None


def tool_calls(value: Any) -> list[ToolCall]:
    """From a name, a `{name, arguments}` mapping, OpenAI's `{function: ...}`, or a list of those."""
    if value is None or value == "":
        return []
    if isinstance(value, list):
        return [call for item in value for call in tool_calls(item)]
    if isinstance(value, str):
        return [ToolCall(value)]
    call = value.get("function", value) if isinstance(value, dict) else None
    if not (isinstance(call, dict) and isinstance(call.get("name"), str)):
        raise ValueError("a tool call is a name, or a mapping with `name` and `arguments`")
    arguments = next((call[key] for key in ("arguments", "args", "input") if key in call), None)
    return [ToolCall(call["name"], _parsed(arguments))]


def _parsed(arguments: Any) -> Any:
    """Providers send arguments as JSON text. Text that does not parse is kept, for a check to fail."""
    try:
        parsed = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments
    if _too_deep(parsed):
        raise ValueError(f"a tool call's arguments are nested more than {MAX_NESTING} levels deep")
    return parsed
