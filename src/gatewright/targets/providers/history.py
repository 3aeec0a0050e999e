"""Reads a conversation in OpenAI's chat form, for the formats that spell it differently."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gatewright.targets.prompt import Messages

Message = dict[str, Any]
_SYSTEM_ROLES = ("system", "developer")


@dataclass(frozen=True)
class PastCall:
    id: str
    name: str
    arguments: Any


@dataclass(frozen=True)
class Image:
    """`data` is Base64. It and `media_type` are empty unless the image is in the URL itself."""

    url: str
    media_type: str
    data: str


def calls_in(message: Message) -> list[PastCall]:
    calls = []
    for call in message.get("tool_calls") or ():
        function = call.get("function", call)
        arguments = function.get("arguments") or {}
        parsed = json.loads(arguments) if isinstance(arguments, str) else arguments
        calls.append(PastCall(call["id"], function["name"], parsed))
    return calls


def parts_in(message: Message) -> list[dict[str, Any]]:
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def image_in(part: dict[str, Any]) -> Image | None:
    if part["type"] != "image_url":
        return None
    url = part["image_url"] if isinstance(part["image_url"], str) else part["image_url"]["url"]
    head, _, data = url.partition(";base64,")
    return Image(url, head.removeprefix("data:") if data else "", data)


def attachments_in(messages: Messages) -> int:
    parts = (part for each in messages if isinstance(each.get("content"), list) for part in each["content"])
    return sum("text" not in part for part in parts)


def system_and_turns(
    messages: Messages, blocks_of: Callable[[Message], list[Any]]
) -> tuple[list[Any], Messages]:
    """For APIs that keep the system prompt apart, and in which user and assistant take turns."""
    system: list[Any] = []
    turns: Messages = []
    for message in messages:
        role = "user" if message["role"] == "tool" else message["role"]
        if role in _SYSTEM_ROLES:
            system += blocks_of(message)
        elif turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks_of(message)
        else:
            turns.append({"role": role, "content": blocks_of(message)})
    return system, turns


def chosen_tool(choice: Any) -> str | None:
    """The name in OpenAI's `tool_choice: {type: function, function: {name: ...}}`."""
    function = choice.get("function") if isinstance(choice, dict) else None
    return function.get("name") if isinstance(function, dict) else None
