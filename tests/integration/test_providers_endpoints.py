"""Where each provider is called, and with which key."""

import pytest
from aiohttp import web

from gatewright.core.failure import Category
from gatewright.targets.providers.endpoint import without_secrets
from tests.support.providers import attempt, refusal, target, variables  # noqa: F401

pytestmark = pytest.mark.usefixtures("variables")
AUTH_HEADERS = ("Authorization", "api-key", "x-api-key")
DEPLOYMENT = "/openai/deployments/prod/chat/completions?api-version=2024-10-21"


def auth(seen):
    return {name: seen.headers[name] for name in AUTH_HEADERS if name in seen.headers}


@pytest.fixture
def server(serve):
    return serve(lambda seen: {})


@pytest.mark.parametrize(
    ("model", "base", "options", "path"),
    [
        ("openai/m", "/v1", {}, "/v1/chat/completions"),
        ("openai/m", "", {}, "/chat/completions"),
        ("openai/m", "/v1/chat/completions/", {}, "/v1/chat/completions"),
        ("openai/m", "/v1/?tenant=a", {}, "/v1/chat/completions?tenant=a"),
        ("openai/m", "/v1", {"api": "responses"}, "/v1/responses"),
        ("openai-responses/m", "/v1", {}, "/v1/responses"),
        ("anthropic/m", "", {}, "/v1/messages"),
        ("anthropic/m", "/v1/", {}, "/v1/messages"),
        ("anthropic/m", "/proxy", {}, "/proxy/v1/messages"),
        ("azure/prod", "", {}, "/openai/v1/chat/completions"),
        ("azure/prod", "/openai/v1/", {}, "/openai/v1/chat/completions"),
        ("azure/prod", "/openai", {"api": "responses"}, "/openai/v1/responses"),
        ("azure/prod", "", {"api_version": "2024-10-21"}, DEPLOYMENT),
        ("azure/other", "/openai/deployments/prod", {"api_version": "2024-10-21"}, DEPLOYMENT),
        ("azure/prod", DEPLOYMENT, {}, DEPLOYMENT),
        (
            "azure/prod",
            "",
            {"api": "responses", "api_version": "2025-04"},
            "/openai/responses?api-version=2025-04",
        ),
        ("gemini/m", "", {}, "/v1beta/openai/chat/completions"),
        ("google/m", "/v1beta/openai/", {}, "/v1beta/openai/chat/completions"),
        ("openrouter/a/m", "", {}, "/api/v1/chat/completions"),
        ("ollama/m:1b", "", {}, "/v1/chat/completions"),
        ("ollama/m:1b", "/v1", {}, "/v1/chat/completions"),
        ("vllm/org/m", "/v1", {}, "/v1/chat/completions"),
        ("m", "/v1", {}, "/v1/chat/completions"),
    ],
)
def test_the_path_and_no_key_with_a_base_url(server, model, base, options, path):
    attempt({"model": model, "base_url": server.url + base, **options})
    (seen,) = server.seen
    assert (seen.raw.method, seen.raw.raw_path, auth(seen)) == ("POST", path, {})
    assert seen.json["model"] == model.split("/", 1)[-1]
    assert seen.headers["Content-Type"] == "application/json"


@pytest.mark.parametrize(
    ("model", "endpoint", "key", "sent"),
    [
        ("openai/m", "OPENAI_BASE_URL", "OPENAI_API_KEY", {"Authorization": "Bearer k123"}),
        ("azure/m", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", {"api-key": "k123"}),
        ("azure/m", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_AD_TOKEN", {"Authorization": "Bearer k123"}),
        ("anthropic/m", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", {"x-api-key": "k123"}),
        ("anthropic/m", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", {"Authorization": "Bearer k123"}),
        ("gemini/m", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", {"Authorization": "Bearer k123"}),
        ("google/m", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_API_KEY", {"Authorization": "Bearer k123"}),
        ("openrouter/a/m", "OPENROUTER_BASE_URL", "OPENROUTER_API_KEY", {"Authorization": "Bearer k123"}),
        ("ollama/m", "OLLAMA_HOST", "OLLAMA_API_KEY", {"Authorization": "Bearer k123"}),
        ("ollama/m", "OLLAMA_BASE_URL", "OLLAMA_API_KEY", {"Authorization": "Bearer k123"}),
        ("openai/m", "OPENAI_API_BASE_URL", "OPENAI_API_KEY", {"Authorization": "Bearer k123"}),
        ("azure/m", "AZURE_API_BASE_URL", "AZURE_API_KEY", {"api-key": "k123"}),
        ("bedrock/m", "AWS_ENDPOINT_URL", "AWS_BEARER_TOKEN_BEDROCK", {"Authorization": "Bearer k123"}),
    ],
)
def test_the_usual_variables(server, variables, model, endpoint, key, sent):  # noqa: F811
    variables(**{endpoint: server.url, key: "k123\n"})
    first = target({"model": model})
    attempt(first)
    assert auth(server.seen[0]) == sent
    assert "k123" in first.host.environment.secrets
    variables(**{key: "rotated"})
    rotated = target({"model": model})
    assert (rotated.manifest, rotated.cache_key("x")) == (first.manifest, first.cache_key("x"))
    variables(**{endpoint: f"{server.url}/elsewhere"})
    moved = target({"model": model})
    assert moved.manifest["digest"] != first.manifest["digest"]
    assert moved.cache_key("x") != first.cache_key("x")


@pytest.mark.parametrize(
    ("model", "given", "url"),
    [
        ("openai/m", {}, "https://api.openai.com/v1/chat/completions"),
        (
            "openai/m",
            {"OPENAI_BASE_URL": "https://api.openai.com"},
            "https://api.openai.com/v1/chat/completions",
        ),
        ("anthropic/m", {}, "https://api.anthropic.com/v1/messages"),
        ("gemini/m", {}, "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions"),
        ("openrouter/a/m", {}, "https://openrouter.ai/api/v1/chat/completions"),
        ("ollama/m", {}, "http://localhost:11434/v1/chat/completions"),
        ("ollama/m", {"OLLAMA_HOST": "0.0.0.0"}, "http://127.0.0.1:11434/v1/chat/completions"),
        ("ollama/m", {"OLLAMA_HOST": ":9"}, "http://127.0.0.1:9/v1/chat/completions"),
        ("ollama/m", {"OLLAMA_HOST": "box:9"}, "http://box:9/v1/chat/completions"),
        (
            "bedrock/m",
            {"AWS_REGION": "eu-west-1"},
            "https://bedrock-runtime.eu-west-1.amazonaws.com/model/m/converse",
        ),
        (
            "azure/prod",
            {"AZURE_OPENAI_ENDPOINT": "https://a.test/", "OPENAI_API_VERSION": "2024-10-21"},
            f"https://a.test{DEPLOYMENT}",
        ),
    ],
)
def test_default_addresses(variables, model, given, url):  # noqa: F811
    variables(KEY="k123", **given)
    assert without_secrets(target({"model": model, "api_key_env": "KEY"})._client.url) == url


@pytest.mark.parametrize(
    "model", ["local/m", "vllm/m", "openai-compatible/m", "groq/m", "ollama/m", "gpt-4o"]
)
def test_openais_key_goes_to_no_other_prefix(server, variables, model):  # noqa: F811
    variables(OPENAI_API_KEY="k123", OWN_KEY="own1")
    attempt(server.model(model))
    attempt(server.model(model, api_key_env="OWN_KEY"))
    assert [auth(seen) for seen in server.seen] == [{}, {"Authorization": "Bearer own1"}]


def test_a_redirect_is_not_followed_with_the_key(serve, server, variables):  # noqa: F811
    variables(ANTHROPIC_API_KEY="k123")
    moved = serve(lambda seen: web.Response(status=307, headers={"Location": server.url}))
    failure = attempt(moved.model("anthropic/m"))
    assert (failure.category, failure.retryable, server.seen) == (Category.UNAVAILABLE, False, [])


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"model": "antropic/m"}, "Did you mean 'anthropic'"),
        ({"model": "groq/m"}, "needs a `base_url`"),
        ({"model": "gpt-4o"}, "Write provider/gpt-4o"),
        ({"model": "openai/"}, "provider/name"),
        ({"model": "openai/m"}, "OPENAI_API_KEY is not set"),
        ({"model": "anthropic/m"}, "ANTHROPIC_API_KEY is not set"),
        ({"model": "gemini/m"}, "GEMINI_API_KEY is not set"),
        ({"model": "azure/m"}, "AZURE_OPENAI_ENDPOINT"),
        ({"model": "azure/m", "base_url": "http://a.test/openai/deployments/m"}, "`api_version`"),
        ({"model": "bedrock/m"}, "AWS_REGION"),
        ({"model": "bedrock/m", "region": "a.test/"}, "not an AWS region"),
        ({"model": "ollama/m", "api_key_env": "UNSET_KEY"}, "UNSET_KEY is not set"),
        ({"model": "ollama/m", "base_url": "localhost:11434"}, "not a URL"),
        ({"model": "ollama/m", "region": "us-east-1"}, "not an option of ollama"),
        ({"model": "anthropic/m", "api": "responses"}, "not an option of anthropic"),
    ],
)
def test_what_cannot_be_reached_is_refused(settings, said):
    assert said in refusal(settings)


@pytest.mark.parametrize("key", ["canary\nsecond", "canary…"])
def test_a_bad_key_is_refused_without_its_value(variables, key):  # noqa: F811
    variables(OPENAI_API_KEY=key)
    for settings, said in [
        ({}, "OPENAI_API_KEY holds"),
        ({"api_key_env": key}, "not the name of a variable"),
    ]:
        error = refusal({"model": "openai/m", **settings})
        assert said in error
        assert "canary" not in error


@pytest.mark.parametrize("provider", ["openai", "azure", "anthropic", "gemini", "bedrock", "openrouter"])
@pytest.mark.parametrize("options", [{}, {"base_url": "${UNSET_URL}", "api_key_env": "UNSET_KEY"}])
def test_validating_offline_needs_no_secret(variables, provider, options):  # noqa: F811
    variables(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)
    model = target(
        {"model": f"{provider}/m", "price": 0, "params": {"max_tokens": 5}, **options}, offline=True
    )
    assert (model.provider, model.max_cost("Hi")) == (provider, 0)
