"""Versions of a dataset, kept in `gatewright.lock`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from gatewright.core.errors import InputError
from gatewright.curation.coverage import split_counts
from gatewright.curation.source import folders_up
from gatewright.datasets import Columns, Dataset, load_dataset
from gatewright.files.lock import Lock
from gatewright.files.text import shown

if TYPE_CHECKING:
    from gatewright.curation.duplicates import Duplicates

_SECTION = "datasets"
_NAMED = 3


class Frozen(msgspec.Struct, frozen=True, omit_defaults=True):
    version: int
    digest: str
    cases: int
    splits: dict[str, int]
    columns: Columns | None = None


def frozen_version(dataset: Dataset, file: Path, suite_folder: Path) -> Frozen | None:
    """None if the file was never frozen. It is an error if it has changed since."""
    found = _find(file, suite_folder)
    if found is None:
        return None
    lock, frozen = found
    if not _unchanged(dataset, file, frozen):
        raise InputError(
            shown(file),
            f"the dataset has changed since it was frozen as version {frozen.version} in {shown(lock.path)}",
            f"Undo the change, or record a new version: gatewright dataset freeze {shown(file)}",
        )
    return replace(frozen, digest=dataset.digest)


def is_frozen(file: Path, suite_folder: Path) -> bool:
    return _find(file, suite_folder) is not None


def contamination(dataset: Dataset) -> list["Duplicates"]:
    """The exact and near duplicates that lie in more than one split."""
    if len(set(dataset.splits)) < 2:
        return []
    from gatewright.curation.duplicates import find_duplicates

    return [group for group in find_duplicates(dataset) if group.contaminates]


def contamination_error(dataset: Dataset, groups: list["Duplicates"]) -> InputError:
    """Names the first few of what `contamination` found."""

    def named(group: "Duplicates") -> str:
        one_of_each = {dataset.splits[at] or "no split": at for at in group.positions}
        return " and ".join(
            f"{dataset.ids[at]!r} ({split}, {dataset.where(at)})" for split, at in one_of_each.items()
        )

    more = f"; and {len(groups) - _NAMED:,} more" if len(groups) > _NAMED else ""
    return InputError(
        dataset.name,
        f"the splits are contaminated by duplicates: {'; '.join(map(named, groups[:_NAMED]))}{more}",
        "Keep each question in one split. `gatewright dataset check` lists them all.",
    )


def record_version(dataset: Dataset, file: Path, suite_folder: Path | None) -> tuple[Frozen, Lock, bool]:
    """The dataset's version, the lock that holds it, and whether it is new."""
    lock, last = _find(file, suite_folder or Path()) or (_home(file, suite_folder), None)
    if last and _unchanged(dataset, file, last):
        return replace(last, digest=dataset.digest), lock, False
    frozen = Frozen(
        version=last.version + 1 if last else 1,
        digest=dataset.digest,
        cases=len(dataset),
        splits=split_counts(dataset.splits),
        columns=None if dataset.columns == Columns() else dataset.columns,
    )
    lock.put(_SECTION, _key(file, lock), msgspec.to_builtins(frozen))
    return frozen, lock, True


def _find(file: Path, suite_folder: Path) -> tuple[Lock, Frozen] | None:
    for folder in dict.fromkeys([*folders_up(file.parent), *folders_up(suite_folder)]):
        lock = Lock.beside(folder)
        if (entry := lock.get(_SECTION, _key(file, lock))) is not None:
            try:
                return lock, msgspec.convert(entry, Frozen)
            except msgspec.ValidationError as error:
                raise lock.damaged(f"in the entry {_key(file, lock)!r}: {error}") from None
    return None


def _home(file: Path, suite_folder: Path | None) -> Lock:
    """Beside the dataset or above it, where every suite looks, unless it could not be committed there."""
    above = folders_up(file.parent)
    if suite_folder is None:
        return Lock.beside(above[0])
    elsewhere = folders_up(suite_folder)[-1] != above[-1] or not os.access(above[0], os.W_OK)
    return Lock.beside(suite_folder.resolve() if elsewhere or suite_folder.resolve() in above else above[0])


def _key(file: Path, lock: Lock) -> str:
    return Path(os.path.relpath(file.parent.resolve() / file.name, lock.path.parent)).as_posix()


def _unchanged(dataset: Dataset, file: Path, frozen: Frozen) -> bool:
    columns = frozen.columns or Columns()
    if dataset.digest == frozen.digest or dataset.columns == columns:
        return dataset.digest == frozen.digest
    # Suites may name one file's columns differently, so read it as it was read then.
    try:
        with load_dataset(file, columns) as as_frozen:
            return as_frozen.digest == frozen.digest
    except InputError:
        return False
