"""Writes a suite and its cases as YAML that people can go on to edit."""

import json
import re
from pathlib import Path
from typing import Any

from gatewright.core.errors import InputError
from gatewright.files.text import shown
from gatewright.files.writing import replace_text
from gatewright.suite.location import DEFAULT_SUITE

_HEAD = "# Imported from promptfoo. Paths are relative to this file.\n"
_PLAIN = re.compile(r"(?!(?:true|false|null)$)[^\W\d](?:[\w ./!()'-]|:(?=\S))*(?<! )", re.IGNORECASE)
_SHORT = 90


def write_suite(out: Path, suite: dict[str, Any], cases: list[dict[str, Any]], *, force: bool) -> Path:
    path, dataset = out / DEFAULT_SUITE, out / suite["dataset"]
    for file in (path, dataset):
        if file.exists() and not force:
            raise InputError(shown(file), "this file exists", "Choose another --out, or add --force.")
    rows = [{key: value for key, value in case.items() if value or key == "input"} for case in cases]
    replace_text(dataset, "\n".join(_lines(rows)) + "\n")
    replace_text(path, _HEAD + "\n".join(_lines(suite)) + "\n")
    return path


def _lines(data: dict[str, Any] | list[Any]) -> list[str]:
    """What fits on a line stays on one, and a text of several lines is a block."""
    lines = []
    heads = [f"{_inline(key)}:" for key in data] if isinstance(data, dict) else ["-"] * len(data)
    for head, value in zip(heads, data.values() if isinstance(data, dict) else data, strict=True):
        if _is_block(value):
            lines += [f"{head} |{'' if value[-1] == chr(10) else '-'}", *_indented(value.splitlines())]
        elif not (value and isinstance(value, dict | list)) or _fits_a_line(value):
            lines.append(f"{head} {_inline(value)}")
        elif head == "-":
            first, *rest = _lines(value)
            lines += [f"- {first}", *_indented(rest)]
        else:
            lines += [head, *_indented(_lines(value))]
    return lines


def _indented(lines: list[str]) -> list[str]:
    return [line and f"  {line}" for line in lines]


def _is_block(value: Any) -> bool:
    if not (isinstance(value, str) and "\n" in value and value.replace("\n", "").isprintable()):
        return False
    return not value[0].isspace() and not value.removesuffix("\n")[-1].isspace()


def _fits_a_line(value: dict[str, Any] | list[Any]) -> bool:
    members = value.values() if isinstance(value, dict) else value
    flat = not any(isinstance(each, dict) or _is_block(each) for each in members)
    return flat and len(_inline(value)) <= _SHORT


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(key)}: {_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    if isinstance(value, str) and value.isprintable() and "'" not in value:
        return f"'{value}'"
    return json.dumps(
        value, ensure_ascii=isinstance(value, str) and not value.replace("\n", "").isprintable()
    )
