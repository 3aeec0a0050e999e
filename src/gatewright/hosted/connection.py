"""Where Langfuse is and which keys open it, from the variables that its own SDKs read."""

import os
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from gatewright.core.errors import InputError
from gatewright.suite.environment import Environment

KEYS = ("LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY")
_URL_NAMES = ("LANGFUSE_BASE_URL", "LANGFUSE_HOST")
_CLOUD = "https://cloud.langfuse.com"


@dataclass(frozen=True)
class Connection:
    """`base_url` has no final slash, and no `/api/public`. Offline and without keys there are no headers."""

    base_url: str
    headers: dict[str, str] = field(repr=False)

    @classmethod
    def from_environment(cls, environment: Environment, where: str) -> Self:
        keys = [environment.key(name, where, required=False) for name in KEYS]
        if all(keys):
            token = b64encode(os.fsencode("{}:{}".format(*keys))).decode()
            environment.conceal(token.rstrip("="))
            return cls(_base_url(where), {"Authorization": f"Basic {token}"})
        if environment.offline:
            return cls(_base_url(where), {})
        problem = f"the environment variable {KEYS[keys.index(None)]} is not set"
        raise InputError(where, problem, "Set it to the key in your Langfuse project's settings.")


def _base_url(where: str) -> str:
    for name in _URL_NAMES:
        if url := os.environ.get(name, "").strip():
            if not _is_plain_url(url):
                fix = "Write it like https://langfuse.example.com, without a login or a query."
                raise InputError(where, f"{name} is not the URL of a server", fix)
            return url.rstrip("/").removesuffix("/api/public")
    return _CLOUD


def _is_plain_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        complete = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        return False
    return bool(complete) and "@" not in url.netloc and set(text).isdisjoint("?# \t\r\n")
