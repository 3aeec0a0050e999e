"""From a failure to a case in the suite's dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from threading import Lock

from gatewright.checks import Checklist
from gatewright.core.case import Case, Split
from gatewright.core.digest import digest
from gatewright.core.errors import InputError
from gatewright.core.numbers import count
from gatewright.core.review import without_subject
from gatewright.curation.duplicates import find_duplicates
from gatewright.curation.freezing import is_frozen
from gatewright.curation.source import Source, dataset_file
from gatewright.datasets import Dataset, dataset_from
from gatewright.datasets.saving import append_cases
from gatewright.files.text import shown
from gatewright.review.desk import Desk, Entry
from gatewright.runner.conversation import calls_for

_editing = Lock()


@dataclass
class Added:
    """`left_out` says why, by the item's number. A `frozen` dataset needs freezing again."""

    file: str
    case_ids: list[str] = field(default_factory=list)
    left_out: dict[int, str] = field(default_factory=dict)
    frozen: bool = False

    def lines(self) -> Iterator[str]:
        yield f"Added {count(len(self.case_ids), 'case')} to {self.file}."
        for number, why in self.left_out.items():
            yield f"Item {number} was left out: {why}."
        if self.frozen:
            yield "The dataset was frozen. Before the next run: gatewright dataset freeze"


def failures(desk: Desk) -> list[Entry]:
    """Oldest first. A run's answers are to cases that the dataset has already."""
    found = [
        entry
        for entry in desk.decided()
        if entry.item.source != "run"
        and entry.item.input is not None
        and not all(review.approves for review in entry.reviews)
    ]
    return found[::-1]


def add_cases(
    desk: Desk, entries: Sequence[Entry], expected: str | None = None, *, critical: bool = False
) -> Added:
    """The expected answer is the one given, else the reviewer's correction, else the item's own."""
    source = Source(dataset_file(desk.suite), desk.suite)
    file = source.own_file()
    added, cases = Added(shown(file)), {}
    with _editing, source.open() as dataset, desk.checklist() as checklist:
        for entry in entries:
            case = desk.redactor.case(_case_of(entry, expected, dataset))
            case.critical = critical
            if fault := _fault(entry, case, checklist):
                added.left_out[entry.number] = fault
            else:
                cases[entry.number] = case
        for number, fault in _repeats(cases, dataset):
            added.left_out[number] = fault
            del cases[number]
        if cases:
            added.frozen = is_frozen(file, desk.suite.section.folder)
            added.case_ids = append_cases(dataset, file, list(cases.values()))
    return added


def _case_of(entry: Entry, expected: str | None, dataset: Dataset) -> Case:
    """In `dev`, since people have seen it, and a later split must not draw it for `test`."""
    item = entry.item
    metadata = without_subject(item.metadata)
    known = (each for each in (expected or None, entry.final_output, item.expected) if each is not None)
    split: Split | None = "dev" if any(dataset.splits) else None
    return Case(f"{item.source}-{digest(item.input)[:12]}", item.input, next(known, None), split, metadata)


def _fault(entry: Entry, case: Case, checklist: Checklist) -> str | None:
    if entry.item.split == "test":
        return "it is from the test split, which nothing may be tuned on"
    if case.input is None:
        return "it has no input"
    try:
        checklist.validate(case, len(calls_for(case.input)))
    except InputError as error:
        lacks_expected = case.expected is None and "expected" in error.problem
        return error.problem + (". Type one on the item's page" if lacks_expected else "")
    return None


def _repeats(cases: dict[int, Case], dataset: Dataset) -> list[tuple[int, str]]:
    """Those that ask what the dataset, or an earlier one of them, asks already."""
    if not cases:
        return []
    numbers, first_new = list(cases), len(dataset)
    inputs = [case.input for case in (*dataset, *cases.values())]
    with dataset_from({"id": str(at), "input": input} for at, input in enumerate(inputs)) as together:
        groups = [sorted(group.positions) for group in find_duplicates(together)]
    repeats = []
    for group in groups:
        old = [at for at in group if at < first_new]
        if any(dataset.splits[at] == "test" for at in old):
            fault = "the test split asks the same, and nothing may be tuned on that"
        else:
            fault = f"the case {dataset.ids[old[0]]!r} asks the same" if old else "another item asks the same"
        repeats += [(numbers[at - first_new], fault) for at in group[1:] if at >= first_new]
    return repeats
