"""Streamed replies of each API."""

import json

import pytest
from aiohttp import web

from gatewright.core.answer import ToolCall, Usage
from gatewright.core.failure import Category
from tests.support.providers import (
    BEDROCK_ID,
    MODELS,
    attempt,
    event,
    frame,
    response,
    streamed,
    variables,  # noqa: F401
)
from tests.support.server import completion, rejection


def chunk(finish=None, **delta):
    return event({"model": "served", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})


def piece(index, arguments, name=None, **call):
    return chunk(tool_calls=[{"index": index, "function": {"name": name, "arguments": arguments}, **call}])


def block(index, **delta):
    return event({"type": "content_block_delta", "index": index, "delta": delta})


def delta(index, **fields):
    return frame("contentBlockDelta", {"contentBlockIndex": index, "delta": fields})


CALL = {"type": "function_call", "call_id": "c", "name": "f", "arguments": '{"a": 1}'}
THOUGHT = {"type": "reasoning", "summary": [{"text": "hm"}]}
# Each has four parts: its start with some reasoning, the answer, what precedes the last event, and the rest.
STREAMS = {
    "chat": (
        chunk(role="assistant", content="") + chunk(reasoning_content="hm"),
        chunk(content="Hé") + chunk(content="llo"),
        piece(0, "", "f", id="c") + piece(0, '{"a"') + piece(0, ": 1}"),
        chunk("tool_calls")
        + event({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})
        + event("[DONE]"),
    ),
    "responses": (
        event({"type": "response.created", "response": {"model": "served", "error": None}}),
        b"".join(event({"type": "response.output_text.delta", "delta": text}) for text in ("Hé", "llo")),
        event({"type": "response.output_item.done", "item": CALL}),
        event({"type": "response.completed", "response": response("Héllo", THOUGHT, CALL)}),
    ),
    "messages": (
        event(
            {
                "type": "message_start",
                "message": {"model": "served", "usage": {"input_tokens": 10, "output_tokens": 1}},
            }
        )
        + block(0, thinking="hm")
        + event({"type": "ping"}),
        block(1, text="Hé") + block(1, text="llo"),
        event(
            {
                "type": "content_block_start",
                "index": 2,
                "content_block": {"type": "tool_use", "name": "f", "input": {}},
            }
        )
        + block(2, partial_json='{"a"')
        + block(2, partial_json=": 1}")
        + event(
            {
                "type": "message_delta",
                "delta": {"stop_reason": "tool_use"},
                "usage": {"input_tokens": None, "output_tokens": 5},
            }
        ),
        event({"type": "message_stop"}),
    ),
    "converse": (
        frame("messageStart", {"role": "assistant"}) + delta(0, reasoningContent={"text": "hm"}),
        delta(1, text="Hé") + delta(1, text="llo"),
        frame("contentBlockStart", {"contentBlockIndex": 2, "start": {"toolUse": {"name": "f"}}})
        + delta(2, toolUse={"input": '{"a"'})
        + delta(2, toolUse={"input": ": 1}"}),
        frame("messageStop", {"stopReason": "tool_use"})
        + frame("metadata", {"usage": {"inputTokens": 10, "outputTokens": 5}}),
    ),
}
SSE = ["chat", "responses", "messages"]


@pytest.fixture
def read(serve):
    def result(api, *pieces, then=None, **options):
        server = serve(streamed(*pieces, then=then))
        return attempt(server.model(MODELS.get(api, api), stream=True, **options))

    return result


@pytest.mark.parametrize("api", STREAMS)
@pytest.mark.parametrize("size", [1, 10_000])
def test_a_stream_gives_all_that_a_whole_reply_does(read, api, size):
    whole = b"".join(STREAMS[api])
    whole = whole.replace(b"\n", b"\r\n") if api in SSE and size == 1 else whole
    answer = read(api, *(part for at in range(0, len(whole), size) for part in (whole[at : at + size], 0)))
    assert (answer.output, answer.reasoning, answer.tools) == ("Héllo", "hm", [ToolCall("f", {"a": 1})])
    assert (answer.usage, answer.model) == (Usage(10, 5), BEDROCK_ID if api == "converse" else "served")
    assert answer.cost_usd > 0


@pytest.mark.parametrize("options", [{"stream": True}, {"params": {"stream": True}}])
def test_how_a_stream_is_asked_for(serve, options):
    server = serve(lambda seen: {})
    for model in MODELS.values():
        attempt(server.model(model, **options))
    chat, responses, messages, converse = server.seen
    assert chat.json["stream_options"] == {"include_usage": True}
    assert [seen.json.get("stream") for seen in (chat, responses, messages, converse)] == [
        True,
        True,
        True,
        None,
    ]
    assert converse.raw.path.endswith("/converse-stream")


@pytest.mark.parametrize("api", STREAMS)
def test_heartbeats_are_no_first_byte_and_reasoning_is_no_first_token(read, api):
    start, *rest = STREAMS[api]
    answer = read(api, b": heartbeat\n\n" * (api in SSE), 0.1, start, 0.2, *rest)
    assert 100 <= answer.first_byte_ms < answer.first_token_ms
    assert answer.first_token_ms >= 300


def test_thinking_in_tags_is_no_first_token(read):
    answer = read(
        "chat", chunk(content="<think>"), chunk(content="hm</think>"), 0.1, chunk("stop", content="a")
    )
    assert answer.first_token_ms >= 100


@pytest.mark.parametrize("api", STREAMS)
@pytest.mark.parametrize("then", [None, "drop"])
def test_a_stream_without_its_last_event_failed_at_an_unknown_cost(read, api, then):
    failure = read(api, *STREAMS[api][:3], then=then)
    assert (failure.category, failure.billable) == (Category.UNAVAILABLE, True)
    assert (failure.partial.output, failure.partial.cost_usd) == ("Héllo", None)


@pytest.mark.parametrize(("api", "then"), [*((api, "hang") for api in SSE), ("converse", "drop")])
def test_what_happens_after_the_last_event_does_not_matter(read, api, then):
    assert read(api, *STREAMS[api], then=then).usage == Usage(10, 5)


@pytest.mark.parametrize(
    ("api", "error", "category"),
    [
        ("chat", event({"error": {"code": 429, "message": "oops"}}), "rate_limited"),
        ("chat", event({"choices": [{"error": {"code": 502, "message": "oops"}}]}), "unavailable"),
        ("chat", b"event: error\ndata: oops\n\n", "unavailable"),
        ("chat", event("oops"), "unavailable"),
        (
            "responses",
            event({"type": "error", "code": "rate_limit_exceeded", "message": "oops"}),
            "rate_limited",
        ),
        (
            "responses",
            event({"type": "response.failed", "response": {"error": {"message": "oops"}}}),
            "unavailable",
        ),
        (
            "messages",
            event({"type": "error", "error": {"type": "overloaded_error", "message": "oops"}}),
            "unavailable",
        ),
        (
            "messages",
            event({"type": "error", "error": {"type": "invalid_request_error", "message": "oops"}}),
            "invalid_request",
        ),
        ("converse", frame("throttlingException", {"message": "oops"}, "exception"), "rate_limited"),
    ],
)
def test_an_error_inside_a_stream_fails_the_call(read, api, error, category):
    start, text, *rest = STREAMS[api]
    failure = read(api, start, text, error, *rest)
    assert failure.category == category
    assert "oops" in failure.message


def test_a_corrupt_bedrock_frame_fails_the_call(read):
    failure = read("converse", b"".join(STREAMS["converse"]).replace(b"llo", b"LLO"))
    assert (failure.category, "corrupt" in failure.message) == (Category.UNAVAILABLE, True)


def test_a_stream_can_be_cut_off_or_refuse(read):
    assert read("chat", chunk("length", content="a"), event("[DONE]")).category is Category.TRUNCATED
    assert read("chat", chunk(refusal="I "), chunk("stop", refusal="cannot")).message == "I cannot"
    cut = response("a", status="incomplete", incomplete_details={"reason": "max_output_tokens"})
    assert (
        read("responses", event({"type": "response.incomplete", "response": cut})).category
        is Category.TRUNCATED
    )


def test_openrouters_cost_comes_last(read):
    last = event({"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.25}})
    answer = read("openrouter/a/m", chunk("stop", content="a"), last, event("[DONE]"))
    assert (answer.cost_usd, answer.cost_source) == (0.25, "provider")


@pytest.mark.parametrize(
    "pieces",
    [
        [piece(0, "[", "f", id="a"), piece(1, "[", "g", id="b"), piece(0, "1]"), piece(1, "2]")],
        [piece(0, "[1]", "f", id="a"), piece(0, "[2]", "g", id="b")],
        [piece(None, "[1]", "f"), piece(None, "[", "g"), piece(None, "2]")],
        [piece(0, "[", "f", id="a"), piece(0, "1]", "f", id="a"), piece(1, "[2]", "g")],
    ],
)
def test_several_calls_however_a_server_numbers_them(read, pieces):
    assert read("chat", *pieces, event("[DONE]")).tools == [ToolCall("f", [1]), ToolCall("g", [2])]


def test_only_the_first_of_several_answers_is_read(read):
    other = event({"choices": [{"index": 1, "delta": {"content": "b"}, "finish_reason": "length"}]})
    assert read("chat", other, chunk("stop", content="a"), other, event("[DONE]")).output == "a"


def test_a_server_that_does_not_stream_is_understood(serve):
    assert attempt(serve(lambda seen: "a").model(stream=True)).output == "a"
    assert attempt(serve(lambda seen: rejection(401)).model(stream=True)).category is Category.AUTH


def test_a_streams_connection_is_not_used_again(project, serve):
    body = chunk("stop", content="q0") + event({"usage": completion("")["usage"]}) + event("[DONE]")
    connections = set()

    def script(seen):
        if seen.raw.transport in connections:
            seen.raw.transport.close()
        connections.add(seen.raw.transport)
        return web.Response(body=body, content_type="text/event-stream")

    candidate = serve(script).model(stream=True)
    ran = project.suite(candidate=candidate, repeats=6, concurrency=1, retries=0).run()
    assert ran.code == 0, json.dumps(ran.trials)
    assert all(
        0 < trial["first_byte_ms"] <= trial["first_token_ms"] <= trial["latency_ms"] for trial in ran.trials
    )
