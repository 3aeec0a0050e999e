"""The providers: where each is reached, with which key, and in which wire format."""

from dataclasses import dataclass, field, replace
from typing import Literal

from gatewright.core.errors import did_you_mean
from gatewright.suite.section import Section
from gatewright.targets.providers.options import CallOptions

Api = Literal["chat", "responses", "messages", "converse"]
BEARER = "Authorization"


@dataclass(frozen=True)
class Provider:
    """`keys` maps each variable that may hold the key to its header. `prices` is an id in the price table."""

    name: str
    url: str | None = None
    url_variables: tuple[str, ...] = ()
    keys: dict[str, str] = field(default_factory=dict)
    prices: str | None = None
    api: Api = "chat"
    options: tuple[str, ...] = ("api",)


_OPENAI = Provider(
    "openai",
    "https://api.openai.com/v1",
    ("OPENAI_BASE_URL", "OPENAI_API_BASE_URL"),
    {"OPENAI_API_KEY": BEARER},
    "openai",
)
_GEMINI = Provider(
    "gemini",
    "https://generativelanguage.googleapis.com/v1beta/openai",
    ("GOOGLE_GEMINI_BASE_URL",),
    {"GEMINI_API_KEY": BEARER, "GOOGLE_API_KEY": BEARER},
    "google",
    options=(),
)
PROVIDERS = {
    "openai": _OPENAI,
    "openai-responses": replace(_OPENAI, api="responses"),
    "azure": Provider(
        "azure",
        None,
        ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE_URL"),
        {"AZURE_OPENAI_API_KEY": "api-key", "AZURE_OPENAI_AD_TOKEN": BEARER, "AZURE_API_KEY": "api-key"},
        "azure",
        options=("api", "api_version"),
    ),
    "anthropic": Provider(
        "anthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_BASE_URL",),
        {"ANTHROPIC_API_KEY": "x-api-key", "ANTHROPIC_AUTH_TOKEN": BEARER},
        "anthropic",
        api="messages",
        options=("api_version",),
    ),
    "gemini": _GEMINI,
    "google": _GEMINI,
    "bedrock": Provider(
        "bedrock",
        None,
        ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL"),
        {"AWS_BEARER_TOKEN_BEDROCK": BEARER},
        "aws",
        api="converse",
        options=("region",),
    ),
    "openrouter": Provider(
        "openrouter",
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_BASE_URL",),
        {"OPENROUTER_API_KEY": BEARER},
        "openrouter",
    ),
    "ollama": Provider(
        "ollama", "http://localhost:11434/v1", ("OLLAMA_HOST", "OLLAMA_BASE_URL"), {"OLLAMA_API_KEY": BEARER}
    ),
}


def split(model: str) -> tuple[Provider, str]:
    """`provider/name` in its parts. Any other prefix, or none, is a server that speaks OpenAI's formats."""
    prefix, slash, name = model.partition("/")
    if not slash:
        return Provider("compatible"), model
    return PROVIDERS.get(prefix) or Provider(prefix, prices=prefix), name


def provider_of(section: Section, options: CallOptions) -> tuple[Provider, str]:
    """The provider and the model's name there, once the options are seen to fit them."""
    provider, name = split(options.model)
    if not (provider.name and name):
        raise section["model"].error(f"{options.model!r} is not a model", "Write it as provider/name.")
    if provider.name not in PROVIDERS and not options.base_url:
        other = "Any other server needs a `base_url`."
        if name == options.model:
            fix = f"Write provider/{name}, with one of: {', '.join(sorted(PROVIDERS))}. {other}"
            raise section["model"].error(f"{name!r} names no provider", fix)
        fix = f"{did_you_mean(provider.name, PROVIDERS)} {other}"
        raise section["model"].error(f"unknown provider {provider.name!r}", fix)
    for option in ("api", "api_version", "region"):
        if getattr(options, option) is not None and option not in provider.options:
            raise section[option].error(f"`{option}` is not an option of {provider.name}", "Remove it.")
    return replace(provider, api=options.api or provider.api), name
