"""OpenAI's chat completions, which most other servers speak too."""

from typing import Any

from gatewright.core.answer import Answer, Usage
from gatewright.core.failure import Category, Failure
from gatewright.targets.answers import tool_calls

_FINISHED = frozenset({"stop", "tool_calls", "function_call", None})


def read_completion(reply: dict[str, Any]) -> Answer | Failure:
    choice = reply["choices"][0]
    message = choice["message"]
    answer = Answer(
        message.get("content"),
        tools=tool_calls(message.get("tool_calls")),
        reasoning=message.get("reasoning_content") or message.get("reasoning"),
        usage=_usage(reply.get("usage") or {}),
        model=reply.get("model") or None,
    )
    reason = choice.get("finish_reason")
    if message.get("refusal") or reason == "content_filter":
        return Failure(Category.REFUSED, message.get("refusal") or "the provider filtered the answer", answer)
    if reason == "length":
        return Failure(Category.TRUNCATED, "the answer was cut off", answer)
    if reason not in _FINISHED:
        return Failure(Category.APP_ERROR, f"the model stopped with {reason!r}", answer)
    return answer


def _usage(counts: dict[str, Any]) -> Usage | None:
    input, output = counts.get("prompt_tokens"), counts.get("completion_tokens")
    if input is None or output is None:
        return None
    cache = counts.get("prompt_tokens_details") or {}
    return Usage(
        int(input),
        int(output),
        int(cache.get("cached_tokens") or 0),
        int(cache.get("cache_write_tokens") or 0),
    )
