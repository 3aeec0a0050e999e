"""What each API is sent."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from gatewright.core.errors import InputError
from gatewright.suite.section import Section
from gatewright.targets.providers.chat_model import ChatModel
from gatewright.targets.providers.options import ModelOptions
from tests.support.providers import (
    CITY,
    CLAUDE,
    HISTORY,
    MODELS,
    WEATHER,
    attempt,
    host,
    refusal,
    target,
    variables,  # noqa: F401
)

HI = [{"role": "user", "content": "Hi"}]
RICH = {"tools": [WEATHER], "output_schema": CITY, "params": {"max_tokens": 20, "tool_choice": "required"}}
FORMAT = {"name": "answer", "schema": CITY, "strict": True}
OSLO = '{"city": "Oslo"}'
NOWHERE = {"base_url": "http://unused.test"}


@pytest.fixture
def sent(serve):
    server = serve(lambda seen: {})

    def body(model, input="Hi", **options):
        attempt(server.model(MODELS.get(model, model), **options), input)
        return server.seen[-1].json

    body.seen = server.seen
    return body


def test_nothing_is_sent_that_was_not_asked_for(sent):
    assert sent("chat") == {"model": "gpt-5.4-mini", "messages": HI}
    assert sent("responses") == {
        "model": "gpt-5.4-mini",
        "store": False,
        "input": [{"type": "message", **HI[0]}],
    }
    assert sent("messages") == {"model": CLAUDE, "max_tokens": 4096, "messages": HI}
    assert sent.seen[-1].headers["anthropic-version"] == "2026-10-21"
    assert sent("converse") == {"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}


def test_chat(sent):
    call = {"id": "c1", "type": "function", "function": {"name": "get_weather", "arguments": OSLO}}
    assert sent("chat", HISTORY, **RICH) == {
        "model": "gpt-5.4-mini",
        "max_completion_tokens": 20,
        "tools": [{"type": "function", "function": WEATHER}],
        "tool_choice": "required",
        "response_format": {"type": "json_schema", "json_schema": FORMAT},
        "messages": [*HISTORY[:2], HISTORY[2] | {"tool_calls": [call]}, *HISTORY[3:]],
    }


def test_responses(sent):
    said = [{"type": "message", **message} for message in HISTORY]
    assert sent("responses", HISTORY, **RICH) == {
        "model": "gpt-5.4-mini",
        "store": False,
        "max_output_tokens": 20,
        "tools": [{"type": "function", "strict": False, **WEATHER}],
        "tool_choice": "required",
        "text": {"format": {"type": "json_schema", **FORMAT}},
        "input": [
            *said[:2],
            {"type": "function_call", "call_id": "c1", "name": "get_weather", "arguments": OSLO},
            {"type": "function_call_output", "call_id": "c1", "output": "rain"},
            said[4],
        ],
    }


def test_messages(sent):
    use = {"type": "tool_use", "id": "c1", "name": "get_weather", "input": {"city": "Oslo"}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": "rain"}
    assert sent("messages", HISTORY, **RICH) == {
        "model": CLAUDE,
        "max_tokens": 20,
        "tools": [{"name": "get_weather", "description": WEATHER["description"], "input_schema": CITY}],
        "tool_choice": {"type": "any"},
        "output_config": {"format": {"type": "json_schema", "schema": CITY}},
        "system": "Be brief.",
        "messages": [
            {"role": "user", "content": "Weather?"},
            {"role": "assistant", "content": [use]},
            {"role": "user", "content": [result, {"type": "text", "text": "And?"}]},
        ],
    }


def test_images_are_spelled_for_each_api(sent):
    url = "data:image/png;base64,QUJD"
    input = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}]
    assert sent("chat", input)["messages"] == input
    assert sent("responses", input)["input"][0]["content"][0]["image_url"] == url
    assert sent("messages", input)["messages"][0]["content"] == [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD"}}
    ]
    assert sent("converse", input)["messages"][0]["content"] == [
        {"image": {"format": "png", "source": {"bytes": "QUJD"}}}
    ]


@pytest.mark.parametrize(
    ("model", "written", "name"),
    [
        ("openai/gpt-5.4-mini", "max_tokens", "max_completion_tokens"),
        ("openai/o3", "max_tokens", "max_completion_tokens"),
        ("azure/prod", "max_tokens", "max_completion_tokens"),
        ("openai/gpt-oss-120b", "max_tokens", "max_tokens"),
        ("openai/smollm2", "max_tokens", "max_tokens"),
        ("openai/smollm2", "max_completion_tokens", "max_completion_tokens"),
        ("ollama/m", "max_tokens", "max_tokens"),
        ("gemini/m", "max_tokens", "max_tokens"),
        ("responses", "max_output_tokens", "max_output_tokens"),
        ("messages", "max_completion_tokens", "max_tokens"),
    ],
)
def test_the_token_limit_gets_the_apis_name(sent, model, written, name):
    body = sent(model, params={written: "${UNSET_LIMIT:-7}"})
    assert {key: value for key, value in body.items() if key.startswith("max_")} == {name: 7}


@pytest.mark.parametrize("model", ["chat", "responses", "messages"])
def test_params_go_as_they_are(sent, model):
    params = {"tools": [{"type": "web_search"}], "response_format": {"type": "json_object"}, "x": [None]}
    assert sent(model, params=params).items() >= params.items()


def test_tools_in_openais_forms_and_a_schema_in_a_file(sent, project):
    project.write("city.json", json.dumps(CITY))
    neutral = sent("messages", tools=[WEATHER], output_schema=CITY)
    for tool in ({"type": "function", "function": WEATHER}, {"type": "function", **WEATHER}):
        assert sent("messages", tools=[tool], output_schema="city.json") == neutral


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "array", "items": CITY},
        CITY | {"required": []},
        CITY | {"properties": {"city": {"type": "object"}}},
        CITY | {"properties": {"city": {"oneOf": [CITY]}}},
    ],
)
def test_openai_is_not_asked_to_enforce_what_it_cannot(sent, schema):
    assert sent("chat", output_schema=schema)["response_format"]["json_schema"]["strict"] is False


@pytest.mark.parametrize("name", ["temperature", "top_p", "top_k"])
def test_anthropics_sampling_needs_the_older_version(sent, name):
    assert "api_version: 2023-06-01" in refusal({"model": "anthropic/m", "params": {name: 0}, **NOWHERE})
    assert sent("messages", params={name: 0}, api_version="2023-06-01")[name] == 0
    assert sent.seen[0].headers["anthropic-version"] == "2023-06-01"


def test_anthropics_default_limit_leaves_room_to_think(sent):
    body = sent("messages", params={"thinking": {"type": "enabled", "budget_tokens": 8000}, "stop": "x"})
    assert (body["max_tokens"], body["stop_sequences"]) == (12096, ["x"])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"params": {"model": "other"}}, "`model` cannot be set"),
        ({"params": {"max_tokens": 1, "max_completion_tokens": 2}}, "Keep one"),
        ({"params": {"tools": []}, "tools": [WEATHER]}, "Keep one"),
        ({"params": {"response_format": {}}, "output_schema": CITY}, "Keep one"),
        ({"params": {"stream_options": "x"}, "stream": True}, "Write it as a mapping"),
        ({"output_schema": {"type": "objekt"}}, "the schema is not valid"),
        ({"tools": [{"name": "a", "paramters": {}}]}, "Did you mean 'parameters'"),
    ],
)
def test_contradictions_are_refused(options, said):
    assert said in refusal({"model": "ollama/m", **options})


@pytest.mark.parametrize("model", ["responses", "messages", "converse"])
def test_a_history_that_cannot_be_sent_is_found_before_any_call(model):
    with pytest.raises(InputError, match="'tool_call_id' is missing"):
        target({"model": MODELS[model], **NOWHERE}).validate([{"role": "tool", "content": "rain"}])


def test_the_cache_key_covers_the_whole_request():
    changes = [
        {},
        RICH,
        {"stream": True},
        {"system": "x"},
        {"api_version": "2023-06-01"},
        {"allow_truncated": True},
    ]
    models = [target({"model": "anthropic/m", **NOWHERE, **change}) for change in changes]
    assert len({model.cache_key(input) for model in models for input in "ab"}) == 2 * len(changes)


def test_a_chat_model_takes_ready_messages_and_a_schema_from_code(serve):
    class JudgeSettings(ModelOptions):
        judge: str

    server, lent = serve(), host()
    own_format = {"type": "json_object"}
    for params in ({}, {"response_format": own_format}):
        settings = server.model(judge="Be fair.", params=params, fallback=["openai/other"])
        section = Section.of(settings, "check", Path.cwd(), lent.environment)
        model = ChatModel(section, lent, section.parse(JudgeSettings), output_schema=CITY)
        assert [attempt(each, HI).output for each in (model, *model.fallbacks)] == ["Hi", "Hi"]
    ours = {"type": "json_schema", "json_schema": FORMAT}
    assert [seen.json["response_format"] for seen in server.seen] == [ours, ours, own_format, own_format]


def test_a_chat_model_loads_no_other_format():
    program = "from tests.support.providers import target; target({'model': 'ollama/m'})"
    program += "; import sys; print(*sys.modules)"
    root = Path(__file__).parents[2]
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=root, text=True).split()
    formats = {
        f"gatewright.targets.providers.{name}" for name in ("responses", "messages", "converse", "aws")
    }
    assert "gatewright.targets.providers.chat" in loaded
    assert not {"botocore", "genai_prices", "jsonschema", *formats} & set(loaded)
