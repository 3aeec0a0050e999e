"""Where a promptfoo assertion or prompt means what one of Gatewright's own does."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from gatewright.checks.values import json_in
from gatewright.core.text import as_text, map_text, nfc
from gatewright.promptfoo.nunjucks import MARKUP
from gatewright.targets.prompt import is_chat

_VAR = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*\}\}")
# Without `.`, `$`, `\d`, `\w`, `\s` and `\b`, which match other characters in Python.
_PORTABLE_ATOM = r"""[\w ,:;'"!@#%&=<>/-]|\\[^\w\s]|\[(?:[a-zA-Z0-9]-[a-zA-Z0-9]|[\w ,.])+\]|\)"""
_PORTABLE = re.compile(rf"(?:(?:{_PORTABLE_ATOM})(?:[*+?]|\{{\d+(?:,\d*)?\}})?|\((?:\?:)?|[|^])+", re.ASCII)
_SLIP = re.compile(r"\{ ?(?:input|expected|metadata)")


def native_check(spec: dict[str, Any], texts: Mapping[str, str]) -> dict[str, Any] | None:
    kind, value = spec["type"].removeprefix("not-"), spec.get("value")
    negate = {"negate": True} if kind != spec["type"] else {}
    if spec.keys() - {"type", "value"}:
        return None
    if kind == "is-json" and value is None:
        return {"json_schema": None} | negate
    if not (value and isinstance(value, str) and nfc(value) == value):
        return None
    if kind == "contains" and (template := _template(value, texts)):
        return {"contains": template} | negate
    # Python folds ß to ss, and JavaScript does not.
    if kind == "icontains" and value.isascii() and "ss" not in value.lower() and _template(value, {}):
        return {"contains": value, "ignore_case": True} | negate
    if kind == "regex" and _PORTABLE.fullmatch(value) and value.count("(") == value.count(")"):
        return {"regex": value} | negate
    return None


def native_prompt(source: str, inputs: Iterable[dict[str, Any]]) -> Any:
    """The prompt of a `model` target, if that sends the same for every input."""
    chat = messages if is_chat(messages := json_in(source)) else None
    used = set(_VAR.findall(source))
    if _template(source, dict.fromkeys(used, "")) is None or (chat and "\\u" in source):
        return None
    for names in inputs:
        if not all(isinstance(names.get(name), str) for name in used):
            return None
        # promptfoo sends a prompt that turns out to be JSON or YAML as messages.
        start = _VAR.sub(lambda var, names=names: names[var[1]][:100], source).lstrip()  # type: ignore[misc]
        if not chat and start.startswith(("[", "- role:")):
            return None
    return map_text(chat or source, lambda text: _VAR.sub(r"{{ input.\1 }}", text))


def _template(text: str, paths: Mapping[str, str]) -> str | None:
    """None unless its only markup is `{{ var }}`, of these vars."""
    rest = _VAR.sub("", as_text(text))
    if MARKUP.search(rest) or _SLIP.search(rest) or not set(_VAR.findall(text)) <= paths.keys():
        return None
    return _VAR.sub(lambda var: f"{{{{ {paths[var[1]]} }}}}", text)
