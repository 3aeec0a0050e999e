import json

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.core.answer import Usage
from gatewright.targets.pricing import listed_price
from tests.support.providers import BEDROCK_ID, CLAUDE, WEATHER, target, variables  # noqa: F401

LISTED = [
    ("openai", "gpt-5.4-mini"),
    ("openai", "gpt-5.4"),
    ("anthropic", CLAUDE),
    ("anthropic", "claude-sonnet-4-5"),
    ("google", "gemini-2.5-pro"),
    ("aws", BEDROCK_ID),
    ("perplexity", "sonar"),
]
# Tiers begin at 200,000 and 272,000 tokens.
COUNTS = st.integers(0, 400_000) | st.sampled_from([0, 200_000, 200_001, 272_000, 272_001])


def oracle(provider, model, usage, **context):
    counts = genai_prices.Usage(**{name: getattr(usage, name) for name in Usage.__slots__})
    return float(
        genai_prices.calc_price(counts, model, provider_id=provider, price_context=context).total_price
    )


def model(name, **options):
    return target({"model": name, "base_url": "http://unused.test", **options})


@st.composite
def usages(draw):
    input = draw(COUNTS)
    read = draw(st.integers(0, input))
    return Usage(input, draw(st.integers(0, 50_000)), read, draw(st.integers(0, input - read)))


@pytest.mark.parametrize("listed", LISTED)
@given(usage=usages())
def test_costs_equal_the_librarys_and_stay_under_the_ceiling(listed, usage):
    price = listed_price(*listed)
    assert price.cost(usage) == pytest.approx(oracle(*listed, usage))
    assert price.cost(usage) <= price.ceiling(usage.input_tokens, usage.output_tokens)


@pytest.mark.parametrize(
    ("name", "provider", "params"),
    [
        ("azure/gpt-5.4-mini", "azure", {}),
        ("gemini/gemini-2.5-pro", "google", {}),
        (f"bedrock/{BEDROCK_ID}", "aws", {}),
        (f"bedrock/{BEDROCK_ID.replace('us.', 'global.')}", "aws", {}),
        ("groq/openai/gpt-oss-120b", "groq", {}),
        ("openai/gpt-5.4-mini", "openai", {"service_tier": "priority"}),
    ],
)
def test_a_model_gets_its_own_providers_price(name, provider, params):
    usage = Usage(1000, 100)
    expected = oracle(provider, name.partition("/")[2], usage, **params)
    assert model(name, params=params).price.cost(usage) == pytest.approx(expected)


@pytest.mark.parametrize(
    "prefix", ["local/", "vllm/", "openai-compatible/", "ollama/", "openai/", "litellm/openai/", ""]
)
def test_a_self_hosted_model_gets_no_hosted_price(prefix):
    assert model(f"{prefix}gpt-oss-120b").price is None


def test_the_suites_price_wins_over_the_table():
    price = model("openai/gpt-5.4-mini", price={"input": 1, "output": 2}).price
    assert (price.cost(Usage(10**6, 10**6)), price.source) == (3, "suite")


@pytest.mark.parametrize(
    ("name", "params", "most"),
    [
        ("openai/m", {}, None),
        ("openai/m", {"max_tokens": -1}, None),
        ("openai/m", {"max_tokens": 10}, 10),
        ("openai/m", {"max_completion_tokens": 10, "n": 3}, 30),
        ("openai-responses/m", {"max_output_tokens": 10}, 10),
        ("anthropic/m", {}, 4096),
        ("bedrock/m", {"inferenceConfig": {"maxTokens": 10}}, 10),
    ],
)
def test_any_token_limit_bounds_the_output(name, params, most):
    assert model(name, params=params, price={"input": 0, "output": 10**6}).max_cost("Hi") == most


def test_the_bound_covers_tools_schemas_and_images():
    def most(input="Hi", **options):
        return model("anthropic/m", price={"input": 10**6, "output": 0}, **options).max_cost(input)

    schema = {"description": "x" * 5000}
    assert most("語" * 1000) >= 3000
    assert most(tools=[WEATHER]) > most() + len(json.dumps(WEATHER)) + 500
    assert most(output_schema=schema) > most() + 5000
    assert (
        most([{"role": "user", "content": [{"type": "image_url", "image_url": "http://a.test/b"}]}]) > 50_000
    )
