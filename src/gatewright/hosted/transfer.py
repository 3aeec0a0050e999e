"""Copies a dataset to Langfuse, or from it."""

from collections import Counter
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from msgspec import to_builtins

from gatewright.core.case import Case
from gatewright.core.digest import digest
from gatewright.core.errors import GatewrightError, InputError
from gatewright.core.redaction import Redactor
from gatewright.core.text import as_text, json_line
from gatewright.datasets import Dataset
from gatewright.files.records import JSON_LINES
from gatewright.files.text import shown
from gatewright.files.writing import replacing
from gatewright.hosted.client import Client, NotFoundError
from gatewright.hosted.datasets import (
    DATASETS,
    ITEMS,
    Header,
    find_dataset,
    items_in,
    present_version,
    read_dataset,
)
from gatewright.hosted.items import ARCHIVED, Item, item_of


@dataclass(frozen=True)
class Pushed:
    """`others` are the items that no case stands for, and that were left as they are."""

    name: str
    version: str
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    archived: int = 0
    others: int = 0
    redacted: int = 0


@dataclass(frozen=True)
class Pulled:
    name: str
    version: str
    file: str
    cases: int
    digest: str


def push(client: Client, dataset: Dataset, name: str, redactor: Redactor, *, prune: bool = False) -> Pushed:
    """Sends only what differs, so a push that broke off goes on where it was. Nothing is deleted."""
    counts = Counter(redacted=0)
    for at, case in enumerate(dataset):  # Every refusal comes before the first write.
        if redactor.text(case.id) != case.id:
            problem = "its id holds a secret or matches `redact`"
            raise InputError(dataset.where(at), problem, "Ids are sent as they are: change it.")
        item_of(safe := redactor.case(case), "", dataset.where(at))
        counts["redacted"] += safe != case
    shelf = _Shelf(client, name)
    for at, case in enumerate(dataset):
        try:
            counts[shelf.put(redactor.case(case))] += 1
        except GatewrightError as error:
            fix = f"{error.fix} The {at:,} cases before this one are there, and a new push keeps them."
            raise type(error)(dataset.where(at), error.problem, fix.strip()) from None
    for item in shelf.unclaimed():
        counts["archived" if prune else "others"] += 1
        if prune:
            shelf.archive(item)
    return Pushed(name, present_version(client), **counts)


class _Shelf:
    """The items of a hosted dataset, by the case that each stands for."""

    def __init__(self, client: Client, name: str) -> None:
        self._client, self._name = client, name
        try:
            self._id = find_dataset(client, name).id
        except NotFoundError:
            self._id = client.post(DATASETS, Header, {"name": name}).id
        self._items = {item.id: item for item in items_in(client, name, None)}
        active_last = sorted(self._items.values(), key=lambda item: item.status != ARCHIVED)
        self._by_case = {as_text(item.case_id): item for item in active_last}
        self._claimed: set[str] = set()

    def put(self, case: Case) -> str:
        """Says what it took: `added`, `updated` or `unchanged`."""
        old = self._by_case.get(case.id)
        item_id = old.id if old else self._new_id(case)
        self._claimed.add(item_id)
        # An update may take a null for "as before", so only a new item is sure to have no expected answer.
        if old and case.expected is None and old.expected_output is not None:
            self.archive(old)
            item_id = self._new_id(case)
        item = item_of(case, item_id, "")
        if old and digest(to_builtins(item)) == digest(to_builtins(old)):
            return "unchanged"
        self._send(item)
        return "updated" if old else "added"

    def unclaimed(self) -> list[Item]:
        return [
            each for each in self._items.values() if each.status != ARCHIVED and each.id not in self._claimed
        ]

    def archive(self, item: Item) -> None:
        self._send(Item(item.id, ARCHIVED, item.input, item.expected_output, item.metadata))

    def _new_id(self, case: Case) -> str:
        """A case's own id will not do: an item's is unique among all of a project's datasets."""
        ids = (digest([self._id, case.id, number])[:32] for number in count())
        return next(id_ for id_ in ids if id_ not in self._items)

    def _send(self, item: Item) -> None:
        self._client.post(ITEMS, Header, {"datasetName": self._name, **to_builtins(item)})


def pull(client: Client, name: str, version: str | None, out: Path, *, force: bool = False) -> Pulled:
    if out.suffix.lower() not in JSON_LINES:
        raise InputError(shown(out), "a pulled dataset is JSON Lines", "Give the file the extension .jsonl.")
    with read_dataset(client, name, version) as dataset:
        text = "".join(_line(dataset[at]) for at in reversed(range(len(dataset))))
        with replacing(out, text) as draft:
            if not force and out.exists() and out.read_bytes() != draft.read_bytes():
                fix = "Name another file with --out, or replace this one with --force."
                raise InputError(shown(out), "this file exists, and holds something else", fix)
        assert dataset.origin
        return Pulled(name, dataset.origin.version, shown(out), len(dataset), dataset.digest)


def _line(case: Case) -> str:
    blank = to_builtins(Case())
    fields = {name: value for name, value in to_builtins(case).items() if value != blank[name]}
    return json_line(fields).decode() + "\n"
