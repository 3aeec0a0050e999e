"""Turns rows into valid cases."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, get_args

from gatewright.core.case import Case, Split
from gatewright.core.digest import digest
from gatewright.core.errors import did_you_mean
from gatewright.datasets.columns import Columns
from gatewright.files.faults import OnFault, refuse
from gatewright.files.layout import simplified
from gatewright.files.records import Records
from gatewright.files.values import BadValueError, flag, identifier, json_cell, quoted

_SPLITS: dict[str, Split] = {name: name for name in get_args(Split)}
_CONTENT_ID_CHARS = 16
_METADATA_PREFIX = "metadata."
_EASILY_MISTYPED = ("expected", "expected_output", "checks", "critical", "split", "metadata")


def read_cases(records: Records, columns: Columns, on_fault: OnFault = refuse) -> Iterator[tuple[int, Case]]:
    """Each case with its line. The rows have the fields of `case_layout`."""
    is_table = records.is_table
    input_names = list(dict.fromkeys(columns.input)) if isinstance(columns.input, list) else None
    for line, (id_, expected, split, metadata, checks, critical, *inputs), others in records.rows:
        try:
            if is_table:
                expected = expected or None
                metadata = json_cell(metadata, "metadata", '{"topic": "billing"}') if metadata else None
                checks = json_cell(checks, "checks", '[{"contains": "refund"}]') if checks else None
            case = Case(
                identifier(id_),
                dict(zip(input_names, inputs, strict=True)) if input_names else inputs[0],
                expected,
                None if split is None else _split(split),
                _metadata(metadata, others),
                [] if checks is None else _checks(checks),
                critical is not None and flag(critical, "critical"),
            )
            if case.input is None or (is_table and not any(inputs)):
                raise BadValueError("this case has no input", "Give it one, or remove the row.")
        except BadValueError as error:
            on_fault(error.at(records.where(line)))
            continue
        case.id = case.id or content_id(case)
        yield line, case


def content_id(case: Case) -> str:
    """Stays the same when a case moves to another split or becomes critical."""
    return digest((case.input, case.expected, case.metadata, case.checks))[:_CONTENT_ID_CHARS]


def _split(value: Any) -> Split | None:
    name = str(value).strip().lower()
    if name and name not in _SPLITS:
        raise BadValueError(f"there is no split {quoted(value)}", did_you_mean(name, _SPLITS))
    return _SPLITS.get(name)


def _checks(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise BadValueError(
            f"checks must be a list, not {quoted(value)}", 'Write it like [{"contains": "refund"}].'
        )
    return value


def _metadata(given: Any, others: dict[str, Any] | None) -> dict[str, Any]:
    if given is not None and not isinstance(given, dict):
        raise BadValueError(
            f"metadata must be a mapping, not {quoted(given)}", 'Write it like {"topic": "billing"}.'
        )
    if not others:
        return given or {}
    metadata = dict(given or ())
    for name, value in others.items():
        key = _metadata_key(name)
        if key in metadata:
            raise BadValueError(f"the metadata {key!r} is given twice", "Remove or rename one of them.")
        metadata[key] = value
    return metadata


@lru_cache(maxsize=1024)
def _metadata_key(name: str) -> str:
    if name.lower().startswith(_METADATA_PREFIX):
        return name[len(_METADATA_PREFIX) :]
    if field := _mistyped_field(simplified(name)):
        raise BadValueError(
            f"{name!r} is not a field of a case",
            f"Did you mean {field!r}? If it is metadata, name it {_METADATA_PREFIX + name!r}.",
        )
    return name


def _mistyped_field(name: str) -> str | None:
    """The field that is one slip of the finger away. A numbered name, such as `check1`, is no slip."""
    from rapidfuzz.distance import OSA

    if name == "expect":
        return "expected"
    slips = (
        field for field in _EASILY_MISTYPED if OSA.distance(name, simplified(field), score_cutoff=1) == 1
    )
    return next(slips, None) if name.isalpha() else None
