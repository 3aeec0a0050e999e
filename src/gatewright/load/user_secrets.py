"""Which of a test user's fields are credentials."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from gatewright.core.redaction import names_a_secret

_ALSO_SECRET = re.compile(r"jwt|session|bearer|csrf|(?:^|_)(?:sid|otp|pin)$", re.IGNORECASE)
_IDENTITY = re.compile(r"(?:^|_)(?:id|uuid|email)$|name$", re.IGNORECASE)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Whatever its field is called, a long text without spaces may be a key.
_OPAQUE = re.compile(r"\S{16,}")
_AFTER_A_PREFIX = re.compile(r"(?<=[ =])[^\s;]{8,}")


def credentials_in(value: Any, field: str, *, secret: bool = False) -> Iterator[str]:
    """At any depth. Of `Bearer x` and `sid=x`, also the `x`."""
    field = _CAMEL_HUMP.sub("_", field)
    secret = secret or names_a_secret(field) or bool(_ALSO_SECRET.search(field))
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from credentials_in(item, str(name), secret=secret)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from credentials_in(item, field, secret=secret)
    elif value is not None and not isinstance(value, bool | float):
        text = str(value)
        if secret or (_OPAQUE.fullmatch(text) and not _IDENTITY.search(field)):
            yield from (text, *_AFTER_A_PREFIX.findall(text))
