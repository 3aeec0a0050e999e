"""Tool calls, in the shapes that apps, providers and recordings give them."""

import json
from typing import Any

from gatewright.core.answer import ToolCall

MAX_NESTING = 100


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
    if too_deep(parsed):
        raise ValueError(f"a tool call's arguments are nested more than {MAX_NESTING} levels deep")
    return parsed


def too_deep(value: Any) -> bool:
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
