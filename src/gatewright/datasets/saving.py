"""Writes splits into a dataset's own file, and nothing else."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from gatewright.core.case import Split
from gatewright.core.errors import InputError
from gatewright.datasets.columns import case_layout
from gatewright.datasets.dataset import Dataset, load_dataset
from gatewright.files.editing import with_field
from gatewright.files.text import shown
from gatewright.files.writing import replacing


def save_splits(dataset: Dataset, file: Path, splits: Mapping[int, Split], out: Path) -> None:
    """`out` changes only once the new text has been read back as the same cases with these splits."""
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


def _first_difference(dataset: Dataset, splits: Mapping[int, Split], draft: Path) -> str | None:
    try:
        with load_dataset(draft, dataset.columns) as written:
            for at, (old, new) in enumerate(zip(dataset, written, strict=False)):
                if replace(old, split=splits.get(at, old.split)) != new:
                    return dataset.where(at)
            return None if len(written) == len(dataset) else dataset.name
    except InputError:
        return dataset.name
