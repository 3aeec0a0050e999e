"""OpenAI's Responses."""

from gatewright.core.answer import Usage
from gatewright.core.text import as_text
from gatewright.targets.prompt import Messages
from gatewright.targets.providers.draft import Draft, append, tokens, usage_including_cache
from gatewright.targets.providers.history import calls_in, chosen_tool, image_in
from gatewright.targets.providers.params import Ask, mapping_at
from gatewright.targets.providers.schemas import openai_format
from gatewright.targets.providers.wire import Data, Wire

_LAST_EVENTS = frozenset({"response.completed", "response.incomplete", "response.failed"})


class Responses(Wire):
    name = "Responses"
    path = "/responses"

    def __init__(self, ask: Ask) -> None:
        super().__init__(ask)
        # OpenAI keeps a response unless it is told not to.
        self.fixed = {"model": ask.model, "store": False, **ask.params}
        if ask.limit:
            self.fixed["max_output_tokens"] = ask.limit.value
        if ask.tools:
            self.fixed["tools"] = [
                {"type": "function", "strict": False} | tool.spelled(parameters=tool.parameters)
                for tool in ask.tools
            ]
        if chosen := chosen_tool(ask.params.get("tool_choice")):
            self.fixed["tool_choice"] = {"type": "function", "name": chosen}
        if ask.schema:
            format = {"type": "json_schema", **openai_format(ask.schema)}
            self.fixed["text"] = {"format": format} | mapping_at(ask.params, "text", ask.section)
        if ask.stream:
            self.fixed["stream"] = True

    def conversation(self, messages: Messages) -> Data:
        return {"input": [item for message in messages for item in _items(message)]}

    def read(self, reply: Data, draft: Draft) -> None:
        for number, item in enumerate(reply.get("output") or ()):
            if item["type"] == "function_call":
                draft.begin_call(number, item["name"], item.get("arguments"))
            elif item["type"] == "reasoning":
                for part in item.get("content") or item.get("summary") or ():
                    append(draft.reasoning, part.get("text"))
            elif item["type"] == "message":
                for part in item["content"]:
                    append(draft.text, part["text"] if part["type"] == "output_text" else None)
                    append(draft.refusal, part.get("refusal"))
        draft.model = reply.get("model") or draft.model
        draft.stop = (reply.get("incomplete_details") or {}).get("reason") or reply["status"]
        draft.error = reply.get("error") or (draft.stop == "failed" and "the response failed")
        draft.count(reply.get("usage"))
        if draft.stop == "completed" and "incomplete_details" not in reply and self._used_up(draft.counts):
            draft.stop = "max_output_tokens"  # llama.cpp lacks that field, and calls every answer completed

    def add(self, name: str, event: Data, draft: Draft) -> None:
        if name == "response.output_text.delta":
            append(draft.text, event["delta"])
        elif name == "response.created":
            draft.model = event["response"].get("model")
        elif name.startswith("response.output_item.") and event["item"]["type"] == "function_call":
            item = event["item"]
            draft.begin_call(item.get("call_id"), item["name"], item.get("arguments"))
        elif name in _LAST_EVENTS:
            response = {"status": name.removeprefix("response."), **event["response"]}
            if response.get("output"):  # the whole of what came in pieces
                draft.text, draft.calls = [], {}
            self.read(response, draft)
            draft.complete = draft.closed = True

    def usage(self, counts: Data) -> Usage | None:
        input, output = tokens(counts, "input_tokens"), tokens(counts, "output_tokens")
        return usage_including_cache(input, output, counts.get("input_tokens_details"))

    def _used_up(self, counts: Data) -> bool:
        limit = self.limit and self.limit.tokens
        return limit is not None and tokens(counts, "output_tokens") == limit


def _items(message: Data) -> list[Data]:
    role, content = message["role"], message.get("content") or ""
    if isinstance(content, list):
        content = [_part(part, role) for part in content]
    if role == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}]
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": as_text(call.arguments)}
        for call in calls_in(message)
    ]
    return [{"type": "message", "role": role, "content": content}, *calls] if content or not calls else calls


def _part(part: Data, role: str) -> Data:
    if image := image_in(part):
        return {"type": "input_image", "image_url": image.url, "detail": "auto"}
    if part["type"] == "text":
        return part | {"type": "output_text" if role == "assistant" else "input_text"}
    return part
