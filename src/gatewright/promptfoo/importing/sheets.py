"""Tests in a CSV file or a workbook, where columns are vars and those that start with `__` say the rest."""

import csv
import math
import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Any

from gatewright.core.errors import InputError, did_you_mean
from gatewright.files.limits import MAX_ROW_BYTES
from gatewright.files.text import read_text, shown
from gatewright.promptfoo.assertion import TYPES
from gatewright.promptfoo.importing.config import Config
from gatewright.promptfoo.nunjucks import Unsupported
from gatewright.promptfoo.scripts import script_in
from gatewright.promptfoo.values import comma_separated, js_number, js_string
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


def csv_tests(config: Config, file: Path) -> Iterator[Section]:
    return _tests(config, _csv_rows(file))


def without_sheet(name: str) -> tuple[str, str]:
    """`tests.xlsx#Billing` in its parts."""
    found = re.fullmatch(r"(.+\.xlsx)#(.*)", name, re.IGNORECASE)
    return (found[1], found[2]) if found else (name, "")


def workbook_tests(config: Config, file: Path, sheet: str) -> Iterator[Section]:
    """`sheet` is a name or a number from 1. Without one it is the first."""
    from gatewright.files.workbook import Workbook

    with Workbook(file, _cell_text) as book:
        names = list(book.sheets())
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        if (name := numbered.get(sheet or "1", sheet)) not in names:
            raise InputError(book.name, f"there is no sheet {name!r}", did_you_mean(name, names))
        rows = [(book.where(name, number), cells) for number, cells in book.rows(name) if any(cells)]
    width = max((len(cells) for _, cells in rows), default=0)
    return _tests(config, ((where, cells + [""] * (width - len(cells))) for where, cells in rows))


def _cell_text(value: Any, number_format: str) -> str:
    """promptfoo takes a cell's value, however it is shown."""
    if not isinstance(value, str | int | float):
        raise Unsupported("a sheet with a date, which promptfoo words by time zone; format it as text")
    return js_string(value).strip()


def _csv_rows(file: Path) -> Iterator[tuple[str, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    reader, name, line = csv.reader(StringIO(read_text(file)), strict=True), shown(file), 1
    try:
        for cells in reader:
            yield f"{name}:{line}", cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}:{line}", f"this row is not valid CSV: {error}") from None


def _tests(config: Config, rows: Iterator[tuple[str, list[str]]]) -> Iterator[Section]:
    where, names = next(rows, ("", []))
    header, names = Section.of(None, where, config.folder), [name.strip() for name in names]
    named = list(filter(None, names))
    if len(set(named)) < len(named) or (len(names) == 1 and re.search("[;\t|]", names[0])):
        raise header.error("the columns cannot be told apart", "Use commas, and each name once.")
    for where, cells in rows:
        if not "".join(cells).strip():
            continue
        if len(cells) != len(names):
            raise InputError(where, f"this row has {len(cells)} cells, but the header has {len(names)}")
        row = {name: cell for name, cell in zip(names, cells, strict=True) if name or cell}
        yield Section.of(_test(config, row, header, where), where, config.folder)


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
