"""OpenAI's chat completions, which most other servers speak too."""

from typing import Any

from gatewright.core.answer import Usage
from gatewright.core.text import as_text
from gatewright.targets.prompt import Messages
from gatewright.targets.providers.draft import Draft, append, tokens, usage_including_cache
from gatewright.targets.providers.params import Ask, mapping_at
from gatewright.targets.providers.schemas import openai_format
from gatewright.targets.providers.wire import Data, Wire


class Chat(Wire):
    """`openais_own` models take `max_completion_tokens`. Many other servers ignore that name."""

    name = "chat completion"
    path = "/chat/completions"

    def __init__(self, ask: Ask, *, openais_own: bool) -> None:
        super().__init__(ask)
        self.fixed = {"model": ask.model, **ask.params}
        if ask.limit:
            newer = openais_own or ask.limit.name == "max_completion_tokens"
            self.fixed["max_completion_tokens" if newer else "max_tokens"] = ask.limit.value
        if ask.tools:
            functions = [tool.spelled(parameters=tool.parameters) for tool in ask.tools]
            self.fixed["tools"] = [{"type": "function", "function": function} for function in functions]
        if ask.schema:
            self.fixed["response_format"] = {"type": "json_schema", "json_schema": openai_format(ask.schema)}
        if ask.stream:
            options = {"include_usage": True} | mapping_at(ask.params, "stream_options", ask.section)
            self.fixed |= {"stream": True, "stream_options": options}

    def conversation(self, messages: Messages) -> Data:
        return {"messages": [_with_calls(each) if each.get("tool_calls") else each for each in messages]}

    def read(self, reply: Data, draft: Draft) -> None:
        choice = reply["choices"][0]
        message = {} if choice.get("error") else choice["message"]
        _enter_text(message, draft)
        older = [{"function": message["function_call"]}] if message.get("function_call") else ()
        for number, call in enumerate(message.get("tool_calls") or older):
            draft.begin_call(number, call["function"]["name"], call["function"].get("arguments"))
        draft.model, draft.stop = reply.get("model"), choice.get("finish_reason") or "stop"
        draft.error = choice.get("error")
        draft.count(reply.get("usage"))

    def add(self, name: str, event: Data, draft: Draft) -> None:
        if name == "[DONE]":
            draft.closed, draft.stop = True, draft.stop or "stop"
        draft.model = event.get("model") or draft.model
        draft.count(event.get("usage"))
        for choice in event.get("choices") or ():
            if not choice.get("index"):
                delta = choice.get("delta") or {}
                _enter_text(delta, draft)
                for piece in delta.get("tool_calls") or ():
                    _enter_piece_of_call(piece, draft)
                draft.stop, draft.error = choice.get("finish_reason") or draft.stop, choice.get("error")
        draft.complete = draft.stop is not None

    def usage(self, counts: Data) -> Usage | None:
        input, output = tokens(counts, "prompt_tokens"), tokens(counts, "completion_tokens")
        if input == 0:  # no request is empty: this server does not count
            return None
        if input is not None and output is not None:
            # Gemini leaves thinking out of the output, though it bills for it.
            output = max(output, (tokens(counts, "total_tokens") or 0) - input)
        return usage_including_cache(input, output, counts.get("prompt_tokens_details"))


def _with_calls(message: Data) -> Data:
    """People write arguments as data, and the API wants their JSON."""
    calls = []
    for call in message["tool_calls"]:
        given = call.get("function", call)
        function = {"name": given["name"], "arguments": as_text(given.get("arguments") or {})}
        rest = {key: value for key, value in call.items() if key not in function}
        calls.append(rest | {"type": "function", "function": function})
    return message | {"tool_calls": calls}


def _enter_text(message: Data, draft: Draft) -> None:
    _enter_content(message.get("content"), draft.text, draft)
    if isinstance(reasoning := message.get("reasoning_content") or message.get("reasoning"), str):
        append(draft.reasoning, reasoning)
    append(draft.refusal, message.get("refusal"))


def _enter_content(content: Any, into: list[str], draft: Draft) -> None:
    if not isinstance(content, list):
        append(into, content)
        return
    for part in content:
        append(into, part.get("text"))
        _enter_content(part.get("thinking"), draft.reasoning, draft)


def _enter_piece_of_call(piece: Data, draft: Draft) -> None:
    """Pieces share an `index`. Some servers omit or repeat it, and only an id or a name marks a new call."""
    index, function = piece.get("index"), piece.get("function") or {}
    key = draft.latest_call.get(index)
    if function.get("name") and (key is None or index is None or piece.get("id") not in (None, "", key)):
        key = piece.get("id") if piece.get("id") and piece["id"] not in draft.calls else len(draft.calls)
        draft.latest_call[index] = key
        draft.begin_call(key, function["name"])
    draft.extend_call(key, function.get("arguments"))
