"""A file of people's labels, beside a judge's labels or the answers that a judge is to be asked about."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gatewright.calibration.measuring import LabelPair
from gatewright.calibration.vocabulary import Vocabulary, written
from gatewright.core.answer import Answer
from gatewright.core.digest import digest
from gatewright.core.errors import InputError
from gatewright.datasets import Recording
from gatewright.datasets.trial_rows import TRIAL_FIELDS
from gatewright.files.layout import Layout, Row
from gatewright.files.records import read_records
from gatewright.files.values import BadValueError, identifier, json_cell, quoted

_LAYOUT = Layout(
    fields={
        "id": ("id", "case_id"),
        "human": ("human", "human_label"),
        "judge": ("judge", "judge_label"),
        "reason": ("reason", "judge_reason"),
        "expected": ("expected", "expected_output"),
        **{name: (name,) for name in ("input", "output", "context", "tools", "metadata")},
    },
    required=("id", "human"),
    sparse=("human",),
    remedy="A label file has `id`, `human`, and either `judge` or, with --suite, `output`.",
    keep_others=True,
    nan_is_null=True,
    typed=("id", "human", "judge", "input", "output"),
    typed_lists=("expected",),
)
_METADATA_PREFIX = "metadata."


@dataclass(slots=True)
class Entry:
    """A row as it was written. None is a value that the file does not give."""

    line: int
    where: str
    id: str
    human: Any
    judge: Any
    reason: Any
    expected: Any
    input: Any
    output: Any
    context: Any
    tools: Any
    metadata: dict[str, Any]

    def pair(self, vocabulary: Vocabulary) -> LabelPair:
        """Only the judge's label may be unreadable."""
        if (human := vocabulary.passes(self.human)) is None:
            label = written(self.human)
            problem = f"human is {quoted(label)}, which is not a label" if label else "human is empty"
            raise InputError(self.where, problem, vocabulary.remedy)
        return LabelPair(
            id=self.id,
            human=human,
            judge=vocabulary.passes(self.judge),
            human_label=written(self.human),
            judge_label=written(self.judge),
            reason=written(self.reason),
            output=self.output,
            where=self.where,
            metadata=self.metadata,
        )


class LabelFile:
    def __init__(self, path: Path) -> None:
        self._records = read_records(path, _LAYOUT)
        self.name, self.is_table = self._records.name, self._records.is_table
        self.entries = list(self._distinct(map(self._entry, self._records.rows)))
        if not self.entries:
            raise InputError(self.name, "the file has no rows", _LAYOUT.remedy)
        self.has_answers = any(entry.output not in (None, "") for entry in self.entries)
        self.has_judge = any(entry.judge is not None for entry in self.entries)

    def answers(self) -> list[Answer]:
        """Each row's output, tools and context, read as a recording's are."""
        unused = [None] * (len(TRIAL_FIELDS) - 1)
        rows = (
            (entry.line, [number, *unused, entry.output, entry.tools, entry.context], None)
            for number, entry in enumerate(self.entries)
        )
        with Recording(replace(self._records, rows=rows)) as recording:
            return [recording[number] for number in range(len(self.entries))]

    def _entry(self, row: Row) -> Entry:
        line, values, others = row
        given, where = dict(zip(_LAYOUT.fields, values, strict=True)), self._records.where(line)
        try:
            given["id"], given["metadata"] = (
                identifier(given["id"]),
                self._metadata(given["metadata"], others),
            )
        except BadValueError as error:
            raise error.at(where) from None
        if not given["id"]:
            raise InputError(where, "this row has no id", "Give it the id of its case, or remove it.")
        if self.is_table:
            given |= {name: given[name] or None for name in ("input", "expected")}
        return Entry(line, where, **given)

    def _metadata(self, given: Any, others: dict[str, Any] | None) -> dict[str, Any]:
        example = '{"topic": "billing"}'
        given = json_cell(given, "metadata", example) if self.is_table and given else given
        if given and not isinstance(given, dict):
            raise BadValueError(
                f"metadata must be a mapping, not {quoted(given)}", f"Write it like {example}."
            )
        columns = {name.removeprefix(_METADATA_PREFIX): value for name, value in (others or {}).items()}
        return (given or {}) | columns

    def _distinct(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        """A case may have several answers. One answer that is there twice would be counted twice."""
        seen: dict[str, Entry] = {}
        for entry in entries:
            answer = digest([entry.id, entry.input, entry.output, entry.context, entry.tools, entry.metadata])
            if (first := seen.setdefault(answer, entry)) is not entry:
                fix = "Remove one of the rows or, if they are two answers, number them in a `repeat` column."
                raise InputError(
                    entry.where, f"this answer to {quoted(entry.id)} is also at {first.where}", fix
                )
            yield entry
