"""Takes a model's `params` apart into what each API spells differently, and refuses what cannot be right."""

from dataclasses import dataclass
from typing import Any

from gatewright.suite.section import Section
from gatewright.targets.providers.options import CallOptions, OpenAiTool, Tool

_LIMIT_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxTokens")
_RESERVED = {"model": "model", "messages": "prompt", "input": "prompt", "system": "system"}
# OpenRouter's, and LiteLLM's.
_ROUTER_FALLBACKS = ("models", "route", "fallbacks")


@dataclass(frozen=True)
class Limit:
    """A limit on output tokens, under the name that the user wrote."""

    name: str
    value: Any

    @property
    def tokens(self) -> int | None:
        return self.value if type(self.value) is int and self.value > 0 else None


@dataclass(frozen=True)
class Ask:
    """What all requests to a model have in common. `params` holds the rest, to be sent as it is."""

    model: str
    params: dict[str, Any]
    limit: Limit | None
    stream: bool
    tools: list[Tool]
    schema: dict[str, Any] | None
    api_version: str | None
    section: Section


def ask_of(model: str, options: CallOptions, schema: dict[str, Any] | None, section: Section) -> Ask:
    params, written = dict(options.params), section["params"]
    for name, option in _RESERVED.items():
        if name in params:
            raise written.error(f"`{name}` cannot be set in `params`", f"Use the option `{option}`.")
    for name, option in (("tools", "tools"), ("response_format", "output_schema")):
        if name in params and getattr(options, option):
            raise written.error(f"there is both `{option}` and `params.{name}`", "Keep one of them.")
    limits = [Limit(name, _number(params.pop(name))) for name in _LIMIT_NAMES if name in params]
    limits = [limit for limit in limits if limit.value is not None]
    if len(limits) > 1:
        raise written.error(f"there is both `{limits[0].name}` and `{limits[1].name}`", "Keep one of them.")
    stream = params.pop("stream", False) in (True, "true") or options.stream
    tools = [tool.function if isinstance(tool, OpenAiTool) else tool for tool in options.tools]
    schema = None if "response_format" in params else schema
    return Ask(
        model, params, limits[0] if limits else None, stream, tools, schema, options.api_version, section
    )


def refuse_router_fallback(params: dict[str, Any], section: Section) -> None:
    named = [name for name in _ROUTER_FALLBACKS if params.get(name)]
    if mapping_at(params, "provider", section).get("allow_fallbacks", False) is not False:
        named.append("provider.allow_fallbacks")
    if params.get("allow_fallbacks"):
        named.append("allow_fallbacks")
    if named:
        raise section["params"].error(
            f"`params.{named[0]}` lets a router answer with something other than what is being evaluated",
            "Remove it, or give the target a `fallback:` list, whose attempts are all recorded.",
        )


def mapping_at(params: dict[str, Any], name: str, section: Section) -> dict[str, Any]:
    """A parameter that ours are merged into."""
    value = params.get(name) or {}
    if not isinstance(value, dict):
        raise section["params"].error(f"`params.{name}` cannot be {value!r}", "Write it as a mapping.")
    return value


def answers_wanted(params: dict[str, Any]) -> int:
    counts = [_number(params.get(name)) for name in ("n", "best_of")]
    return max([1, *(count for count in counts if isinstance(count, int))])


def _number(value: Any) -> Any:
    """A variable gives text, and some people write 20.0."""
    whole = value.isdecimal() if isinstance(value, str) else isinstance(value, float) and value.is_integer()
    return int(value) if whole else value
