"""Rows with their lines, the same from every format."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gatewright.core.errors import InputError
from gatewright.core.text import as_text, shortened
from gatewright.files.faults import OnFault, refuse
from gatewright.files.json_data import json_data
from gatewright.files.json_files import json_lines_records, json_records
from gatewright.files.layout import Layout, Row
from gatewright.files.table import Where as Where
from gatewright.files.table import lines_of, read_table
from gatewright.files.text import shown
from gatewright.files.yaml import Document, Keys, load_yaml

TABLES, JSON_LINES, YAML = (".csv", ".tsv"), (".jsonl", ".ndjson"), (".yaml", ".yml")
WORKBOOK, _OTHER_WORKBOOKS = ".xlsx", (".xls", ".xlsb", ".xlsm", ".ods", ".numbers")

_MAX_REMEMBERED_SHAPES = 1000


@dataclass(frozen=True)
class Records:
    """`rows` streams once. Only a table has a `delimiter`; all its values are text."""

    name: str
    rows: Iterator[Row]
    where: Where
    delimiter: str | None = None

    @property
    def is_table(self) -> bool:
        return self.delimiter is not None


def read_records(path: Path, layout: Layout, on_fault: OnFault = refuse, sheet: str | None = None) -> Records:
    name, suffix = shown(path), path.suffix.lower()
    where = lines_of(name)
    if suffix == WORKBOOK:
        from gatewright.files.sheets import read_sheet

        where, rows = read_sheet(path, layout, on_fault, sheet)
        return Records(name, rows, where, delimiter=",")
    if sheet is not None:
        raise InputError(name, f"this file has no parts to choose from, such as {sheet!r}", "Name it alone.")
    if suffix in _OTHER_WORKBOOKS:
        raise InputError(name, f"the file type {suffix!r} is not supported", "Save it as .xlsx or CSV UTF-8.")
    if suffix in TABLES:
        delimiter, rows = read_table(path, layout, on_fault)
        return Records(name, rows, where, delimiter)
    if suffix in JSON_LINES:
        records = json_lines_records(path, nan_is_null=layout.nan_is_null, on_fault=on_fault)
        return Records(name, _rows(records, layout, where, on_fault), where)
    if suffix == ".json":
        records = json_records(path, nan_is_null=layout.nan_is_null)
        return Records(name, _rows(records, layout, where, on_fault), where)
    if suffix in YAML:
        return yaml_records(load_yaml(path), (), layout, on_fault)
    problem = (
        "this is a folder, not a file" if path.is_dir() else f"the file type {suffix!r} is not supported"
    )
    raise InputError(name, problem, "Use a .jsonl, .ndjson, .json, .csv, .tsv, .xlsx, .yaml or .yml file.")


def yaml_records(document: Document, keys: Keys, layout: Layout, on_fault: OnFault = refuse) -> Records:
    """The list at `keys`."""
    items = document.at(keys)
    if not isinstance(items, list | None):
        raise InputError(document.where(keys), "this must be a list", "Start each item with `- `.")
    records = (
        (document.line([*keys, index]), _as_typed(document, [*keys, index], item, layout))
        for index, item in enumerate(items or ())
    )
    where = lines_of(document.name)
    name = document.where(keys) if keys else document.name
    return Records(name, _rows(records, layout, where, on_fault), where)


def python_records(name: str, items: Iterable[Any], layout: Layout) -> Records:
    """Objects from a caller, where an index stands for the line."""

    def where(index: int) -> str:
        return f"{name}[{index}]"

    records = ((index, json_data(item, where(index))) for index, item in enumerate(items))
    return Records(name, _rows(records, layout, where), where)


def _rows(
    records: Iterable[tuple[int, Any]], layout: Layout, where: Where, on_fault: OnFault = refuse
) -> Iterator[Row]:
    """Names are matched once for each shape of record, as most files have only one."""
    shapes: dict[tuple[str, ...], tuple[list[str | None], list[str]]] = {}
    unseen = set(layout.required)
    line, names = None, tuple[str, ...]()
    for line, record in records:
        try:
            if type(record) is not dict:
                record = _bare(record, layout, where(line))
            names = tuple(record)
            if names not in shapes:
                if len(shapes) >= _MAX_REMEMBERED_SHAPES:
                    shapes.clear()
                shapes[names] = _shape(names, layout, where(line))
                unseen -= layout.found_in(names)
        except InputError as fault:
            on_fault(fault)
            continue
        keys, others = shapes[names]
        yield line, [*map(record.get, keys)], {key: record[key] for key in others} if others else None
    if unseen and line is not None and shapes:
        raise layout.absent(sorted(unseen), names, where(line))


def _shape(names: tuple[str, ...], layout: Layout, where: str) -> tuple[list[str | None], list[str]]:
    """The key of each field, and the other keys."""
    in_every_record = [field for field in layout.required if field not in layout.sparse]
    plan = layout.plan(names, where)
    if not layout.found_in(names).issuperset(in_every_record):
        raise layout.absent(in_every_record, names, where)
    return [None if at is None else names[at] for at in plan.fields], [names[at] for at in plan.others]


def _bare(value: Any, layout: Layout, where: str) -> dict[str, Any]:
    if layout.bare and isinstance(value, str):
        return {layout.bare: value}
    problem = f"a record must be a mapping, not {shortened(as_text(value), 60) or 'empty text'}"
    raise InputError(where, problem, layout.remedy)


def _as_typed(document: Document, keys: Keys, item: Any, layout: Layout) -> Any:
    if not isinstance(item, dict):
        return item if item is None or isinstance(item, list) else as_text(document.typed(keys))
    record = dict(item)
    for name, value in item.items():
        field = layout.field_named(name) or ""
        if field in layout.typed_lists or (field in layout.typed and not isinstance(value, list)):
            record[name] = document.typed([*keys, name])
        elif field in layout.typed_items and isinstance(value, list):
            path, wanted = [*keys, name], layout.typed_items[field]
            record[name] = [_with_typed(document, [*path, at], wanted) for at in range(len(value))]
    return record


def _with_typed(document: Document, keys: Keys, wanted: Collection[str]) -> Any:
    item = document.at(keys)
    if not isinstance(item, dict):
        return item
    return item | {key: document.typed([*keys, key]) for key in item if key in wanted}
