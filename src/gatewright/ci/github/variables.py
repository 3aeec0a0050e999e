"""The environment variables that a suite reads, which a workflow must hand to it."""

import re
from collections.abc import Iterator
from typing import Any

from gatewright.hosted.connection import KEYS
from gatewright.suite.environment import names_in
from gatewright.targets.providers.table import PROVIDERS

_AWS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION")
# The runner or Gatewright sets these itself.
_PROVIDED = re.compile(
    r"(GITHUB|RUNNER)_\w+|CI|HOME|PATH|PWD|USER"
    r"|GATEWRIGHT_(SERVICE|COLOUR|ADDRESS|PORT|RELEASE|COMMIT|FAILURE_LOG)"
)


def variables_of(data: Any) -> set[str]:
    return {
        name
        for name in _named(data)
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and not _PROVIDED.fullmatch(name)
    }


def _named(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield from names_in(data)
    elif isinstance(data, list):
        for each in data:
            yield from _named(each)
    elif isinstance(data, dict):
        if "langfuse" in data:
            yield from (*KEYS, "LANGFUSE_BASE_URL")
        fallback = data.get("fallback")
        for model in (data.get("model"), *(fallback if isinstance(fallback, list) else [fallback])):
            yield from _of_model(model, data.get("api_key_env")) if isinstance(model, str) else ()
        yield from _named(list(data.values()))


def _of_model(model: str, own_key: object) -> Iterator[str]:
    if isinstance(own_key, str):
        yield own_key
    elif provider := PROVIDERS.get(model.partition("/")[0]):
        yield from list(provider.keys)[:1]
        yield from _AWS if provider.name == "bedrock" else () if provider.url else provider.url_variables[:1]
