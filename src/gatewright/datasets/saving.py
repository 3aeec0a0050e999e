"""Writes splits, or new cases, into a dataset's own file, and changes nothing else."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from operator import eq
from pathlib import Path
from typing import Any

from gatewright.core.case import Case, Split
from gatewright.core.errors import InputError
from gatewright.core.text import as_text
from gatewright.datasets.columns import Columns, case_layout
from gatewright.datasets.dataset import Dataset, load_dataset
from gatewright.files.editing import with_field
from gatewright.files.editing.appending import with_records
from gatewright.files.records import WORKBOOK
from gatewright.files.text import shown
from gatewright.files.writing import replacing


def save_splits(dataset: Dataset, file: Path, splits: Mapping[int, Split], out: Path) -> None:
    """`out` changes only once the new text has been read back as the same cases with these splits."""
    _require_text(file)
    if out.suffix.lower() != file.suffix.lower():
        problem = f"the copy has the format of {shown(file)}, which its name must say"
        raise InputError(shown(out), problem, f"Give it the extension {file.suffix}.")
    rows = [(dataset.line(position), splits.get(position)) for position in range(len(dataset))]
    text = with_field(file, case_layout(dataset.columns, shown(file)), "split", rows)
    with replacing(out, text) as draft:
        if where := _first_difference(dataset, splits, draft):
            raise InputError(
                where,
                "a split cannot be added here without changing something else, so nothing was written",
                "Write the case out in full, with an empty `split`, and try again.",
            )


def append_cases(dataset: Dataset, file: Path, cases: Sequence[Case]) -> list[str]:
    """Returns their ids. The file changes only once it has been read back with them after the old ones."""
    _require_text(file)
    records = [_record_of(case, dataset.columns, file) for case in cases]
    text = with_records(file, case_layout(dataset.columns, shown(file)), records)
    with replacing(file, text) as draft:
        with suppress(InputError), load_dataset(draft, dataset.columns) as written:
            old, new = (
                islice(written, len(dataset)),
                [written[at] for at in range(len(dataset), len(written))],
            )
            if all(map(eq, old, dataset)) and list(map(_essence, new)) == list(map(_essence, cases)):
                return [case.id for case in new]
        problem = "these cases do not fit this file's columns or layout, so nothing was written"
        raise InputError(shown(file), problem, "Add them by hand, or keep the dataset as JSON Lines.")


def _require_text(file: Path) -> None:
    if file.suffix.lower() == WORKBOOK:
        problem = (
            "this would rewrite a workbook, which could lose formulas and formatting: nothing was written"
        )
        raise InputError(shown(file), problem, "Save the sheet as CSV UTF-8, and use that as the dataset.")


def _record_of(case: Case, columns: Columns, file: Path) -> dict[str, Any]:
    inputs = {"input": case.input}
    if isinstance(columns.input, list):
        if not isinstance(case.input, dict) or case.input.keys() != set(columns.input):
            raise InputError(shown(file), f"an input here has just the keys {', '.join(columns.input)}")
        inputs = {f"input.{name}": value for name, value in case.input.items()}
    others = {
        "expected": case.expected,
        "split": case.split,
        "metadata": case.metadata or None,
        "critical": case.critical or None,
    }
    return {"id": case.id, **inputs, **{name: value for name, value in others.items() if value is not None}}


def _essence(case: Case) -> tuple[Any, ...]:
    """A table gives an expected number back as text, which checks compare alike."""
    return case.input, None if case.expected is None else as_text(case.expected), case.split, case.critical


def _first_difference(dataset: Dataset, splits: Mapping[int, Split], draft: Path) -> str | None:
    try:
        with load_dataset(draft, dataset.columns) as written:
            for at, (old, new) in enumerate(zip(dataset, written, strict=False)):
                if replace(old, split=splits.get(at, old.split)) != new:
                    return dataset.where(at)
            return None if len(written) == len(dataset) else dataset.name
    except InputError:
        return dataset.name
