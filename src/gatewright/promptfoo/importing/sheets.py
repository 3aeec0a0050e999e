"""Tests in a CSV file, where columns are vars and those that start with `__` say the rest."""

import csv
import math
import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Any

from gatewright.core.errors import InputError
from gatewright.files.limits import MAX_ROW_BYTES
from gatewright.files.text import read_text, shown
from gatewright.promptfoo.assertion import TYPES
from gatewright.promptfoo.importing.config import Config
from gatewright.promptfoo.scripts import script_in
from gatewright.promptfoo.values import comma_separated, js_number
from gatewright.suite.section import Section

# Types that do not carry over must still be told from a text to equal.
_OTHER_TYPES = (
    "agent-rubric|answer-relevance|bleu|classifier|contains-(?:html|sql|xml)|conversation-relevance|factuality"
    "|context-(?:faithfulness|recall|relevance)|finish-reason|g-eval|gleu|guardrails|is-(?:html|refusal|sql|xml)"
    r"|is-valid-[\w-]+|pi|meteor|model-graded-\w+|moderation|perplexity(?:-score)?|rouge-[lns]|ruby|webhook"
    r"|similar:(?:cosine|dot|euclidean)|tool-call-f1|skill-used|trajectory:[\w-]+|search-rubric|word-count"
    "|trace-(?:error-spans|span-count|span-duration)"
)
_TYPED = re.compile(
    rf"(not-)?({_OTHER_TYPES}|{'|'.join(TYPES)})(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL
)
_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_THRESHOLDS = {"similar": 0.8, "cost": 0.75, "latency": 0.75, "levenshtein": 0.75}
_SETTING = re.compile(r"__config:__expected([1-9]\d*)?:threshold")


def sheet_tests(config: Config, file: Path) -> Iterator[Section]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    reader, line = csv.reader(StringIO(read_text(file)), strict=True), 0
    try:
        names = [name.strip() for name in next(reader, [])]
        header, line = Section.of(None, f"{shown(file)}:1", config.folder), reader.line_num
        if len(set(names)) < len(names) or (len(names) == 1 and re.search("[;\t|]", names[0])):
            raise header.error("the columns cannot be told apart", "Use commas, and each name once.")
        for cells in reader:
            where, line = f"{shown(file)}:{line + 1}", reader.line_num
            if not "".join(cells).strip():
                continue
            if len(cells) != len(names):
                raise InputError(where, f"this row has {len(cells)} cells, but the header has {len(names)}")
            row = {name: cell for name, cell in zip(names, cells, strict=True) if name or cell}
            yield Section.of(_test(config, row, header, where), where, config.folder)
    except csv.Error as error:
        raise InputError(f"{shown(file)}:{line + 1}", f"this row is not valid CSV: {error}") from None


def _test(config: Config, row: dict[str, str], header: Section, where: str) -> dict[str, Any]:
    filled = {name: cell for name, cell in row.items() if name.startswith("__") and cell.strip()}
    asserts = [_assertion(filled.pop(name).strip()) for name in list(filled) if name.startswith("__expected")]
    test: dict[str, Any] = {"assert": asserts, "options": {}, "metadata": {}}
    test["vars"] = {name: cell for name, cell in row.items() if not name.startswith("__")}
    for name, cell in filled.items():
        if name in ("__prefix", "__suffix"):
            test["options"][name[2:]] = cell
        elif name in ("__description", "__providerOutput", "__threshold"):
            test[name[2:]] = _number(cell, where) if name == "__threshold" else cell
        elif name == "__metric":
            asserts[:] = [each | {"metric": cell} for each in asserts]
        elif name.startswith("__metadata:"):
            key, parts = name.partition(":")[2], re.split(r"(?<!\\),", cell)
            values = [part.strip().replace("\\,", ",") for part in parts]
            test["metadata"][key.removesuffix("[]")] = values if key.endswith("[]") else cell
        elif setting := _SETTING.fullmatch(name):
            for each in asserts[int(setting[1] or 1) - 1 :][:1]:
                each["threshold"] = _number(cell, where)
        else:
            config.lose(header, f"the column `{name}`")
    return test


def _number(cell: str, where: str) -> float:
    if not math.isfinite(number := js_number(cell)):
        raise InputError(where, f"the threshold {cell!r} is not a number")
    return number


def _assertion(cell: str) -> dict[str, Any]:
    start, colon, rest = cell.partition(":")
    if colon and start in _ALIASES:
        return {"type": _ALIASES[start], "value": rest.strip()}
    if named := script_in(cell):
        return {"type": "python" if named[0].endswith(".py") else "javascript", "value": cell}
    if not (typed := _TYPED.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    negation, kind, threshold, value = typed.groups()
    assertion = {
        "type": (negation or "") + kind,
        "value": value and (comma_separated(value) if kind.endswith(("-any", "-all")) else value.strip()),
        "threshold": float(threshold) if threshold else _THRESHOLDS.get(kind),
    }
    return {key: each for key, each in assertion.items() if each is not None}
