"""A validated dataset, from a file, a suite or Python."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any

from gatewright.core.case import Case, Split
from gatewright.core.digest import digest, digest_of_set
from gatewright.core.errors import InputError
from gatewright.datasets.cases import content_id, read_cases
from gatewright.datasets.columns import Columns, case_layout
from gatewright.datasets.spool import Spool
from gatewright.files.faults import OnFault, refuse
from gatewright.files.records import Records, python_records, read_records, yaml_records
from gatewright.files.text import shown
from gatewright.files.values import quoted
from gatewright.files.yaml import Document, Keys

_USUAL_COLUMNS = Columns()


@dataclass(frozen=True)
class Origin:
    """The hosted dataset that cases were read from. `version` is a UTC timestamp."""

    dataset_id: str
    name: str
    version: str
    item_ids: dict[str, str] = field(default_factory=dict, repr=False)

    def item_id(self, case_id: str) -> str:
        return self.item_ids[case_id]

    @property
    def summary(self) -> dict[str, str]:
        return {"dataset_id": self.dataset_id, "name": self.name, "version": self.version}


class Dataset(Spool[Case]):
    """Cases in file order. `digest` ignores that order, the order of keys, and the file's format.

    An `on_fault` that returns gets each bad row, which is left out. Repeated ids then stay in.
    """

    origin: Origin | None = None

    def __init__(
        self, records: Records, columns: Columns = _USUAL_COLUMNS, on_fault: OnFault = refuse
    ) -> None:
        super().__init__(Case, records.where)
        self.name, self.columns = records.name, columns
        self.ids: list[str] = []
        self.splits: list[Split | None] = []
        self.critical: set[int] = set()
        seen: set[str] = set()
        digests = []
        for line, case in read_cases(records, columns, on_fault):
            if case.id in seen and on_fault is refuse:
                raise self._duplicate(case, records.where(line))
            seen.add(case.id)
            if case.critical:
                self.critical.add(len(self.ids))
            self.ids.append(case.id)
            self.splits.append(case.split)
            self._append(case, line)
            digests.append(digest(case))
        if not digests:
            on_fault(
                InputError(self.name, "the dataset has no cases", "Add at least one case with an input.")
            )
        self._flush()
        self.digest = digest_of_set(digests)

    def __iter__(self) -> Iterator[Case]:
        return map(self.__getitem__, range(len(self)))

    def _duplicate(self, case: Case, where: str) -> InputError:
        first = self.where(self.ids.index(case.id))
        if case.id == content_id(case):
            return InputError(where, f"this case is the same as the one at {first}", "Remove one of them.")
        return InputError(
            where, f"the id {quoted(case.id)} is also used at {first}", "Give each case its own id."
        )


def load_dataset(path: Path, columns: Columns = _USUAL_COLUMNS, on_fault: OnFault = refuse) -> Dataset:
    return Dataset(
        read_records(path, case_layout(columns, shown(path)), on_fault, columns.sheet), columns, on_fault
    )


def inline_dataset(document: Document, keys: Keys, on_fault: OnFault = refuse) -> Dataset:
    """The list of cases at `keys` in a suite."""
    layout = case_layout(_USUAL_COLUMNS, document.name)
    return Dataset(yaml_records(document, keys, layout, on_fault), on_fault=on_fault)


def dataset_from(cases: Iterable[Case | Mapping[str, Any] | str]) -> Dataset:
    """Cases from Python. Plain text is a case with that input."""
    if isinstance(cases, str | bytes | PathLike | Mapping) or not isinstance(cases, Iterable):
        raise InputError("dataset", f"this is a {type(cases).__name__}, not a list of cases", "Pass a list.")
    if hasattr(cases, "columns"):  # Iterating over a data frame gives the names of its columns.
        raise InputError("dataset", "this is a data frame, not a list of cases", "Pass its rows, as dicts.")
    items = (_as_mapping(case) if isinstance(case, Case) else case for case in cases)
    return Dataset(python_records("dataset", items, case_layout(_USUAL_COLUMNS, "dataset")))


def _as_mapping(case: Case) -> dict[str, Any]:
    return {each.name: getattr(case, each.name) for each in fields(Case)}
