"""Adds records to the end of a file, in its own format."""

import csv
import json
import re
from collections.abc import Sequence
from io import StringIO
from pathlib import Path
from typing import Any

from gatewright.core.text import as_text, json_line
from gatewright.files.editing.edits import LINE_END
from gatewright.files.layout import Layout
from gatewright.files.records import TABLES, YAML
from gatewright.files.table import find_header
from gatewright.files.text import read_blocks, read_verbatim

_LIST_ITEM = re.compile(r"^\ufeff?( *)- ", re.MULTILINE)
Record = dict[str, Any]


def with_records(path: Path, layout: Layout, records: Sequence[Record]) -> str:
    """Records are by the layout's fields. A table takes what it has columns for, `metadata`'s keys too."""
    text, suffix = read_verbatim(path), path.suffix.lower()
    newline = found[0] if (found := LINE_END.search(text)) else "\n"
    if suffix in TABLES:
        lines = _table_rows(path, layout, records)
    else:
        lines = [json_line({layout.fields[key][0]: each[key] for key in each}).decode() for each in records]
        if text.lstrip("\ufeff \t\r\n").startswith("["):
            head, bracket, tail = text.rpartition("]")
            return "".join(
                [head.rstrip(), *(f",{newline}  {line}" for line in lines), newline, bracket, tail]
            )
        if suffix in YAML:
            indent = item[1] if (item := _LIST_ITEM.search(text)) else ""
            lines = [f"{indent}- {json.dumps(json.loads(line), ensure_ascii=False)}" for line in lines]
    ending = "" if text.endswith(("\n", "\r")) else newline
    return text + ending + "".join(line + newline for line in lines)


def _table_rows(path: Path, layout: Layout, records: Sequence[Record]) -> list[str]:
    header = find_header(next(read_blocks(path))[1], path, layout)
    rows = []
    for record in records:
        metadata = dict(record.get("metadata", {}))
        others = {
            name: metadata.pop(name.removeprefix("metadata."), None)
            for name in header.names
            if not layout.field_named(name)
        }
        fields = record | {"metadata": metadata or None}
        cells = [
            others[name] if name in others else fields.get(str(layout.field_named(name)))
            for name in header.names
        ]
        row = StringIO()
        csv.writer(row, delimiter=header.delimiter).writerow(
            "" if cell is None else as_text(cell) for cell in cells
        )
        rows.append(row.getvalue().removesuffix("\r\n"))
    return rows
