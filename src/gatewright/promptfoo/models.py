"""How promptfoo turns a rendered prompt into chat messages, and tool calls into an output."""

from typing import Any

from gatewright.checks.values import json_in
from gatewright.core.answer import Answer
from gatewright.promptfoo.values import from_yaml, js_text
from gatewright.targets.prompt import Messages, is_chat


def chat_messages(prompt: str) -> Messages:
    data = from_yaml(prompt) if prompt.lstrip().startswith("- role:") else json_in(prompt)
    return data if is_chat(data) else [{"role": "user", "content": prompt}]


def output_of(answer: Answer) -> Any:
    if answer.output or not answer.tools:
        return answer.output
    return [
        {"type": "function", "function": {"name": call.name, "arguments": js_text(call.arguments)}}
        for call in answer.tools
    ]
