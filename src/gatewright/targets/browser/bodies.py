"""A request's body as data that a check can address."""

import json
from collections.abc import Iterable
from email import message_from_bytes, policy
from typing import Any
from urllib.parse import parse_qsl

from gatewright.core.errors import InputError
from gatewright.files.json_data import json_data


def decoded(body: bytes | str, content_type: str = "") -> Any:
    """A form is a mapping, in which a repeated field is a list and a file is its name and size."""
    kind = content_type.lower()
    if isinstance(body, bytes) and kind.startswith("multipart/form-data"):
        return _fields(_parts(body, content_type))
    text = body if isinstance(body, str) else body.decode(errors="replace")
    try:
        return json_data(json.loads(text), "")
    except (ValueError, RecursionError, InputError):
        if kind.startswith("application/x-www-form-urlencoded"):
            return _fields(parse_qsl(text, keep_blank_values=True))
        return text or None


def _parts(body: bytes, content_type: str) -> Iterable[tuple[str, Any]]:
    head = f"Content-Type: {content_type}\r\n\r\n".encode(errors="replace")
    for part in message_from_bytes(head + body, policy=policy.HTTP).iter_parts():
        name, file = str(part.get_param("name", "", "content-disposition")), part.get_filename()
        content = data if isinstance(data := part.get_payload(decode=True), bytes) else b""
        yield (
            name,
            content.decode(errors="replace") if file is None else {"file": file, "bytes": len(content)},
        )


def _fields(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, list[Any]] = {}
    for name, value in pairs:
        # A browser sends every line break in a form as CRLF.
        fields.setdefault(name, []).append(value.replace("\r\n", "\n") if isinstance(value, str) else value)
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}
