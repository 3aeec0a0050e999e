"""Amazon Bedrock's Converse."""

import json
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote

import aiohttp

from gatewright.core.answer import Usage
from gatewright.core.extras import require_extra
from gatewright.targets.prompt import Messages
from gatewright.targets.providers.draft import Draft, append, usage_beside_cache
from gatewright.targets.providers.history import calls_in, chosen_tool, image_in, parts_in, system_and_turns
from gatewright.targets.providers.names import names_one_bedrock_model
from gatewright.targets.providers.params import Ask, Limit, mapping_at
from gatewright.targets.providers.schemas import SCHEMA_NAME
from gatewright.targets.providers.wire import Data, Wire
from gatewright.targets.sse import MAX_STREAM_BYTES, Event
from gatewright.targets.transport import ReplyTooLarge

_INFERENCE = {
    "temperature": "temperature",
    **dict.fromkeys(("top_p", "topP"), "topP"),
    **dict.fromkeys(("stop", "stop_sequences", "stopSequences"), "stopSequences"),
}
_MERGED = ("inferenceConfig", "toolConfig", "outputConfig", "additionalModelRequestFields")
_OTHER_FIELDS = (
    "additionalModelResponseFieldPaths",
    "guardrailConfig",
    "performanceConfig",
    "projectIdentifier",
    "promptVariables",
    "requestMetadata",
    "serviceTier",
)
_TOOL_CHOICES = {"auto": "auto", "required": "any", "any": "any"}


class Converse(Wire):
    """Parameters that Converse has no field for go to the model, in `additionalModelRequestFields`."""

    name = "Converse"

    def __init__(self, ask: Ask) -> None:
        super().__init__(ask)
        if ask.stream:
            require_extra("botocore", "bedrock", ask.section["stream"].where)
        self.path = f"/model/{quote(ask.model, safe='')}/converse{'-stream' if ask.stream else ''}"
        # A reply does not name its model.
        self._served = ask.model if names_one_bedrock_model(ask.model) else None
        rest = {name: value for name, value in ask.params.items() if name not in _MERGED}
        ours = {
            "inferenceConfig": _inference_config(ask, rest),
            "toolConfig": _tool_config(ask, rest),
            "outputConfig": _output_config(ask.schema),
            **{name: rest.pop(name) for name in _OTHER_FIELDS if name in rest},
            "additionalModelRequestFields": rest,
        }
        merged = ours | {name: ours[name] | mapping_at(ask.params, name, ask.section) for name in _MERGED}
        self.fixed = {name: value for name, value in merged.items() if value}
        if "maxTokens" in mapping_at(ask.params, "inferenceConfig", ask.section):
            self.limit = Limit("maxTokens", self.fixed["inferenceConfig"]["maxTokens"])

    def conversation(self, messages: Messages) -> Data:
        system, turns = system_and_turns(messages, _blocks)
        return {"system": system, "messages": turns} if system else {"messages": turns}

    def read(self, reply: Data, draft: Draft) -> None:
        for number, block in enumerate(reply["output"].get("message", {}).get("content", ())):
            _enter_block(number, block, draft)
        draft.stop = reply["stopReason"]
        self.add("metadata", reply, draft)

    def add(self, name: str, event: Data, draft: Draft) -> None:
        draft.model = self._served
        if name in ("contentBlockStart", "contentBlockDelta"):
            _enter_block(event["contentBlockIndex"], event.get("delta") or event.get("start") or {}, draft)
        elif name == "messageStop":
            draft.complete, draft.stop = True, event["stopReason"]
        elif name == "metadata":
            draft.count(event.get("usage"))
            draft.model = (
                (event.get("trace") or {}).get("promptRouter", {}).get("invokedModelId", self._served)
            )

    def usage(self, counts: Data) -> Usage | None:
        return usage_beside_cache(
            counts, "inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"
        )

    async def events(self, reply: aiohttp.ClientResponse) -> AsyncIterator[Event]:
        """Bedrock streams in AWS's binary frames."""
        from botocore.eventstream import EventStreamBuffer, ParserError  # type: ignore[import-untyped]

        frames, size = EventStreamBuffer(), 0
        while chunk := await reply.content.readany():
            if (size := size + len(chunk)) > MAX_STREAM_BYTES:
                raise ReplyTooLarge
            frames.add_data(chunk)
            try:
                for frame in frames:
                    yield _event(frame.headers, frame.payload.decode("utf-8", "replace"))
            except ParserError as error:
                yield Event("error", f"the stream is corrupt: {error}")


def _event(headers: Data, payload: str) -> Event:
    if headers.get(":message-type", "event") == "event":
        return Event(headers[":event-type"], payload)
    kind = headers.get(":exception-type") or headers.get(":error-code")
    message = f"{kind}: {headers.get(':error-message') or payload}"
    return Event("error", json.dumps({"type": kind, "message": message}))


def _inference_config(ask: Ask, rest: Data) -> Data:
    config = {field: rest.pop(name) for name, field in _INFERENCE.items() if name in rest}
    if isinstance(config.get("stopSequences"), str):
        config["stopSequences"] = [config["stopSequences"]]
    return config | ({"maxTokens": ask.limit.value} if ask.limit else {})


def _tool_config(ask: Ask, rest: Data) -> Data:
    specs = [{"toolSpec": tool.spelled(inputSchema={"json": tool.parameters})} for tool in ask.tools]
    config = {"tools": tools} if (tools := rest.pop("tools", specs)) else {}
    choice = rest.pop("tool_choice", None)
    if chosen := chosen_tool(choice):
        choice = {"tool": {"name": chosen}}
    elif isinstance(choice, str):
        if choice not in _TOOL_CHOICES:
            raise ask.section["params"].error(
                f"Bedrock has no `tool_choice` {choice!r}", "Use auto or required."
            )
        choice = {_TOOL_CHOICES[choice]: {}}
    return config | ({"toolChoice": choice} if choice else {})


def _output_config(schema: Data | None) -> Data:
    structure = {"jsonSchema": {"name": SCHEMA_NAME, "schema": json.dumps(schema)}}
    return {"textFormat": {"type": "json_schema", "structure": structure}} if schema else {}


def _blocks(message: Data) -> list[Data]:
    parts = [_part(part) for part in parts_in(message)]
    if message["role"] == "tool":
        return [{"toolResult": {"toolUseId": message["tool_call_id"], "content": parts}}]
    calls = calls_in(message)
    return parts + [{"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.arguments}} for c in calls]


def _part(part: Data) -> Data:
    if part["type"] == "text":
        return {"text": part["text"]}
    if (image := image_in(part)) and image.data:
        return {"image": {"format": image.media_type.removeprefix("image/"), "source": {"bytes": image.data}}}
    raise ValueError("Bedrock takes text, and images in `data:` URLs")


def _enter_block(key: Any, block: Data, draft: Draft) -> None:
    """A whole block, or a piece of one."""
    append(draft.text, block.get("text"))
    if reasoning := block.get("reasoningContent"):
        append(draft.reasoning, reasoning.get("reasoningText", reasoning).get("text"))
    if call := block.get("toolUse"):
        if "name" in call:
            draft.begin_call(key, call["name"])
        draft.extend_call(key, call.get("input"))
