"""Everything that is wrong with a dataset, all at once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from gatewright.core.case import Case
from gatewright.core.errors import InputError
from gatewright.core.text import as_text
from gatewright.curation.coverage import ValueCoverage, coverage, split_counts
from gatewright.curation.duplicates import Duplicates, find_duplicates
from gatewright.curation.source import Source
from gatewright.datasets import Dataset
from gatewright.datasets.cases import content_id
from gatewright.files.text import shown
from gatewright.files.values import BadValueError, flag

ALLOW_DUPLICATE = "allow_duplicate"

Kind = Literal["schema", "repeated_id", "duplicate", "near_duplicate", "conflict", "contamination"]
_KEEP_ONE = f"Keep one. If a variant is meant, give it the metadata `{ALLOW_DUPLICATE}: true`."


@dataclass(frozen=True)
class Member:
    """A case that is part of a fault."""

    where: str
    id: str
    split: str | None
    position: int


@dataclass(frozen=True)
class Fault:
    kind: Kind
    where: str
    problem: str
    fix: str
    cases: list[Member] = field(default_factory=list)


@dataclass(frozen=True)
class Findings:
    """`digest` is None while some rows cannot be read."""

    file: str
    cases: int
    digest: str | None
    splits: dict[str, int]
    faults: list[Fault]
    coverage: dict[str, list[ValueCoverage] | None]


def check(source: Source) -> tuple[Findings, Dataset | None]:
    """Also gives the cases that could be read, if any, for the caller to close."""
    errors: list[InputError] = []
    try:
        dataset = source.open(errors.append)
    except InputError as error:
        name = shown(source.file) if source.file else error.where
        return Findings(name, 0, None, {}, list(map(_schema_fault, [*errors, error])), {}), None
    if len(errors) > 1 and not len(dataset):
        errors.pop()  # That there are no cases is no news then.
    faults = [*map(_schema_fault, errors), *_repeated_ids(dataset), *_duplicate_faults(dataset)]
    digest = None if errors else dataset.digest
    splits = split_counts(dataset.splits)
    return Findings(dataset.name, len(dataset), digest, splits, faults, coverage(dataset)), dataset


def contamination_fault(dataset: Dataset, group: Duplicates) -> Fault:
    problem = f"{_same(group)} is in more than one split ({', '.join(group.splits)})"
    fix = "Keep one, or put them all in one split: a test case that was seen elsewhere proves nothing."
    return _fault("contamination", dataset, group.positions, problem, fix)


def _schema_fault(error: InputError) -> Fault:
    return Fault("schema", error.where, error.problem, error.fix)


def _repeated_ids(dataset: Dataset) -> Iterator[Fault]:
    first: dict[str, int] = {}
    later: defaultdict[int, list[int]] = defaultdict(list)
    for position, id_ in enumerate(dataset.ids):
        if first.setdefault(id_, position) != position:
            later[first[id_]].append(position)
    for position, others in sorted(later.items()):
        case = dataset[position]
        if case.id != content_id(case) or _is_meant(case):  # Otherwise they show as duplicates.
            problem = f"{len(others) + 1:,} cases have the id {case.id!r}"
            yield _fault("repeated_id", dataset, [position, *others], problem, "Give each case its own id.")


def _duplicate_faults(dataset: Dataset) -> Iterator[Fault]:
    for group in find_duplicates(dataset):
        if group.contaminates:
            yield contamination_fault(dataset, group)
        positions = [at for at in group.positions if not _is_meant(dataset[at])]
        if len(positions) < 2:
            continue
        if group.conflict:
            fix = f"Correct the answer. {_KEEP_ONE}"
            yield _fault(
                "conflict", dataset, positions, f"{_same(group)} has different expected answers", fix
            )
        elif not group.contaminates:
            kind: Kind = "duplicate" if group.kind == "exact" else "near_duplicate"
            yield _fault(
                kind, dataset, positions, f"{_same(group)} is in {len(positions):,} cases", _KEEP_ONE
            )


def _is_meant(case: Case) -> bool:
    try:
        return ALLOW_DUPLICATE in case.metadata and flag(as_text(case.metadata[ALLOW_DUPLICATE]), "")
    except BadValueError:
        return False


def _same(group: Duplicates) -> str:
    return "the same input" if group.kind == "exact" else "nearly the same input"


def _fault(kind: Kind, dataset: Dataset, positions: list[int], problem: str, fix: str) -> Fault:
    cases = [Member(dataset.where(at), dataset.ids[at], dataset.splits[at], at) for at in positions]
    return Fault(kind, cases[0].where, problem, fix, cases)
