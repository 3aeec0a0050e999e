"""Anthropic's Messages."""

from typing import Any

from gatewright.core.answer import Usage
from gatewright.targets.prompt import Messages
from gatewright.targets.providers.draft import Draft, append, tokens, usage_beside_cache
from gatewright.targets.providers.history import calls_in, chosen_tool, image_in, parts_in, system_and_turns
from gatewright.targets.providers.params import Ask, Limit, mapping_at
from gatewright.targets.providers.wire import Data, Wire

API_VERSION = "2026-10-21"
# The API requires a limit. A thinking budget comes on top.
DEFAULT_MAX_TOKENS = 4096
_NO_SAMPLING_SINCE, _SAMPLING_VERSION = "2026-10-21", "2023-06-01"
_TOOL_CHOICES = {"auto": "auto", "required": "any", "any": "any", "none": "none"}


class AnthropicMessages(Wire):
    name = "Messages"
    path = "/messages"

    def __init__(self, ask: Ask) -> None:
        super().__init__(ask)
        version = ask.api_version or API_VERSION
        _refuse_sampling(ask, version)
        self.headers = {"anthropic-version": version}
        thinking = tokens(ask.params.get("thinking"), "budget_tokens") or 0
        self.limit = ask.limit or Limit("the default max_tokens", DEFAULT_MAX_TOKENS + thinking)
        self.fixed = {"model": ask.model, "max_tokens": self.limit.value, **ask.params}
        if stop := self.fixed.pop("stop", None):
            self.fixed["stop_sequences"] = stop if isinstance(stop, list) else [stop]
        if ask.tools:
            self.fixed["tools"] = [tool.spelled(input_schema=tool.parameters) for tool in ask.tools]
        if choice := ask.params.get("tool_choice"):
            self.fixed["tool_choice"] = _tool_choice(choice)
        if ask.schema:
            ours = {"format": {"type": "json_schema", "schema": ask.schema}}
            self.fixed["output_config"] = ours | mapping_at(ask.params, "output_config", ask.section)
        if ask.stream:
            self.fixed["stream"] = True

    def conversation(self, messages: Messages) -> Data:
        system, turns = system_and_turns(messages, _blocks)
        body = {"messages": [turn | {"content": _plainest(turn["content"])} for turn in turns]}
        return {"system": _plainest(system), **body} if system else body

    def read(self, reply: Data, draft: Draft) -> None:
        for number, block in enumerate(reply["content"]):
            _enter_block(number, block, draft)
        draft.model, draft.stop = reply.get("model"), reply["stop_reason"]
        draft.count(reply.get("usage"))

    def add(self, name: str, event: Data, draft: Draft) -> None:
        if name == "message_start":
            draft.model = event["message"].get("model")
            draft.count(event["message"].get("usage"))
        elif name == "content_block_start":
            _enter_block(event.get("index"), event["content_block"], draft)
        elif name == "content_block_delta":
            _enter_block(event.get("index"), event["delta"], draft)
        elif name == "message_delta":
            draft.count(event.get("usage"))
            draft.stop = event["delta"].get("stop_reason") or draft.stop
        elif name == "message_stop":
            draft.complete = draft.closed = True

    def usage(self, counts: Data) -> Usage | None:
        return usage_beside_cache(
            counts, "input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
        )


def _refuse_sampling(ask: Ask, version: str) -> None:
    for name in ("temperature", "top_p", "top_k"):
        if name in ask.params and version >= _NO_SAMPLING_SINCE:
            raise ask.section["params"].error(
                f"version {version} of Anthropic's API rejects `{name}`",
                f"Remove it from the `params` of {ask.model}, or set `api_version: {_SAMPLING_VERSION}`.",
            )


def _tool_choice(choice: Any) -> Any:
    if chosen := chosen_tool(choice):
        return {"type": "tool", "name": chosen}
    return {"type": _TOOL_CHOICES.get(choice, choice)} if isinstance(choice, str) else choice


def _blocks(message: Data) -> list[Data]:
    parts = [_part(part) for part in parts_in(message)]
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": _plainest(parts)}]
    calls = calls_in(message)
    return parts + [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in calls]


def _part(part: Data) -> Data:
    if not (image := image_in(part)):
        return part
    inline = {"type": "base64", "media_type": image.media_type, "data": image.data}
    return {"type": "image", "source": inline if image.data else {"type": "url", "url": image.url}}


def _plainest(blocks: list[Data]) -> Any:
    """One block of nothing but text goes as that text."""
    if not blocks:
        return ""
    return blocks[0]["text"] if len(blocks) == 1 and blocks[0].keys() == {"type", "text"} else blocks


def _enter_block(key: Any, block: Data, draft: Draft) -> None:
    """A whole block, or a piece of one."""
    append(draft.text, block.get("text"))
    append(draft.reasoning, block.get("thinking"))
    if block.get("type") == "tool_use":
        draft.begin_call(key, block["name"], block.get("input"))
    draft.extend_call(key, block.get("partial_json"))
