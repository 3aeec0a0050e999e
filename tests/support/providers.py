"""Replies in each provider's wire format, and a way to make one attempt at a model."""

import asyncio
import json
import os
import struct
import zlib
from pathlib import Path

import pytest
from aiohttp import web

from gatewright.core.errors import InputError
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.targets import Host, Request, build_target
from tests.support.server import completion

CLAUDE = "claude-haiku-4-5-20251001"
BEDROCK_ID = f"us.anthropic.{CLAUDE}-v1:0"
MODELS = {
    "chat": "openai/gpt-5.4-mini",
    "responses": "openai-responses/gpt-5.4-mini",
    "messages": f"anthropic/{CLAUDE}",
    "converse": f"bedrock/{BEDROCK_ID}",
}
CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}
WEATHER = {"name": "get_weather", "description": "The weather in a city", "parameters": CITY}
HISTORY = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Weather?"},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "c1", "function": {"name": "get_weather", "arguments": {"city": "Oslo"}}}],
    },
    {"role": "tool", "tool_call_id": "c1", "content": "rain"},
    {"role": "user", "content": "And?"},
]
_PREFIXES = ("OPENAI_", "AZURE_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "AWS_", "OPENROUTER_", "OLLAMA_")


@pytest.fixture(autouse=True)
def variables(monkeypatch, tmp_path):
    """Sets variables. The machine's own keys, endpoints and AWS files are out of reach."""

    def set_all(**values):
        for name, value in values.items():
            monkeypatch.delenv(name, raising=False) if value is None else monkeypatch.setenv(name, value)

    set_all(**{name: None for name in os.environ if name.startswith(_PREFIXES)})
    set_all(
        **dict.fromkeys(
            ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"], str(tmp_path / "aws")
        )
    )
    set_all(
        AWS_EC2_METADATA_DISABLED="true", AWS_ACCESS_KEY_ID="dummy-id", AWS_SECRET_ACCESS_KEY="dummy-secret"
    )
    return set_all


def host(offline=False):
    return Host(Environment(offline=offline), earlier_run=None)


def target(settings, offline=False):
    lent = host(offline)
    return build_target(Section.of(settings, "suite", Path.cwd(), lent.environment), lent)


def refusal(settings):
    with pytest.raises(InputError) as refused:
        target(settings)
    return str(refused.value)


def attempt(model, input="Hi"):
    """One call of a target, or of the target that these settings give."""
    model = target(model) if isinstance(model, dict) else model
    model.validate(input)

    async def call():
        await model.open()
        try:
            return await asyncio.wait_for(model.attempt(Request(input, "case")), 60)
        finally:
            await model.close()

    return asyncio.run(call())


def response(text, *items, **fields):
    said = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    usage = {"input_tokens": 10, "output_tokens": 5}
    output = [*items, said] if text else list(items)
    return {
        "model": "served",
        "status": "completed",
        "error": None,
        "output": output,
        "usage": usage,
    } | fields


def message(text, *blocks, **fields):
    content = [*blocks, {"type": "text", "text": text}] if text else list(blocks)
    usage = {"input_tokens": 10, "output_tokens": 5}
    return {"model": "served", "content": content, "stop_reason": "end_turn", "usage": usage} | fields


def conversed(text, *blocks, **fields):
    output = {
        "message": {"role": "assistant", "content": [*blocks, {"text": text}] if text else list(blocks)}
    }
    return {
        "output": output,
        "stopReason": "end_turn",
        "usage": {"inputTokens": 10, "outputTokens": 5},
    } | fields


REPLIES = {"chat": completion, "responses": response, "messages": message, "converse": conversed}


def event(data):
    """A Server-Sent Event, named after its `type` as OpenAI and Anthropic do."""
    name = f"event: {data['type']}\n" if isinstance(data, dict) and "type" in data else ""
    return f"{name}data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()


def frame(name, data, kind="event"):
    """A message of AWS's binary event stream."""
    headers = b"".join(
        struct.pack(f"!B{len(key)}sBH{len(value)}s", len(key), key.encode(), 7, len(value), value.encode())
        for key, value in {":message-type": kind, f":{kind}-type": name}.items()
    )
    payload = json.dumps(data).encode()
    prelude = struct.pack("!II", 16 + len(headers) + len(payload), len(headers))
    whole = prelude + struct.pack("!I", zlib.crc32(prelude)) + headers + payload
    return whole + struct.pack("!I", zlib.crc32(whole))


def streamed(*pieces, then=None):
    """A script that sends bytes, and waits for each number of seconds. It may `then` "drop" or "hang"."""

    async def script(seen):
        reply = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await reply.prepare(seen.raw)
        for piece in pieces:
            await (reply.write(piece) if isinstance(piece, bytes) else asyncio.sleep(piece))
        if then == "drop":
            await asyncio.sleep(0.02)
            seen.raw.transport.close()
        await asyncio.sleep(60 if then == "hang" else 0)
        return reply

    return script
