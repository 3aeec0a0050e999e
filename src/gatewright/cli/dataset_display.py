"""What the `dataset` commands print."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins

from gatewright.cli.display import show_json
from gatewright.core.text import as_text, shortened
from gatewright.curation.checking import Fault, Findings
from gatewright.curation.coverage import MAX_VALUES, ValueCoverage
from gatewright.curation.freezing import Frozen
from gatewright.curation.source import Source
from gatewright.curation.splitting import SplitSummary
from gatewright.datasets import Dataset
from gatewright.files.lock import Lock
from gatewright.files.text import shown
from gatewright.reports import literal

if TYPE_CHECKING:
    from gatewright.hosted.transfer import Pulled, Pushed

_CASES_PER_FAULT = 10


class Display:
    def __init__(self, source: Source, as_json: bool) -> None:
        self._redactor, self._as_json = source.environment.redactor(), as_json

    def findings(self, findings: Findings, dataset: Dataset | None) -> None:
        lines = [f"{findings.file}: {_counted(findings.cases, findings.splits)}"]
        for key, values in findings.coverage.items():
            lines += ["", *self._coverage(key, values, list(findings.splits))]
        self._show(findings, [*lines, *self._faults(findings, dataset)])

    def refusal(self, findings: Findings, dataset: Dataset | None) -> None:
        self._show(findings, [f"{findings.file} was not frozen.", *self._faults(findings, dataset)])

    def split(self, summary: SplitSummary) -> None:
        new = sum(summary.assigned.values())
        by = f", stratified by {', '.join(summary.by)}" if summary.by else ""
        done = (
            f"Assigned {_counted(new, summary.assigned)}{by}." if new else "Every case has a split already."
        )
        lines = [done, f"{summary.file}: {_counted(summary.cases, summary.splits)}"]
        if summary.contaminated:
            lines.append(
                "Some duplicates were in different splits, and stay there: `dataset check` lists them."
            )
        self._show(summary, lines)

    def frozen(self, name: str, frozen: Frozen, lock: Lock, is_new: bool) -> None:
        lines = [
            f"{name} is {'now' if is_new else 'unchanged, and still'} frozen as version {frozen.version}.",
            _counted(frozen.cases, frozen.splits),
            f"digest {frozen.digest}",
            *(
                []
                if "test" in frozen.splits
                else ["A promotion needs a test split: gatewright dataset split"]
            ),
            *([f"Commit {shown(lock.path)} with the dataset."] if is_new else []),
        ]
        self._show({"file": name, "lock": shown(lock.path), "changed": is_new, **to_builtins(frozen)}, lines)

    def pushed(self, pushed: "Pushed") -> None:
        counts = {name: getattr(pushed, name) for name in ("added", "updated", "unchanged", "archived")}
        done = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        lines = [f"Langfuse dataset {pushed.name!r}: {done}.", f"version {pushed.version}"]
        if pushed.redacted:
            lines.append(f"Redaction changed {_counted(pushed.redacted, {})}.")
        if pushed.others:
            lines.append(f"Langfuse has {_counted(pushed.others, {})} more, which --prune would archive.")
        self._show(pushed, lines)

    def pulled(self, pulled: "Pulled") -> None:
        head = f"{pulled.file}: {_counted(pulled.cases, {})} from Langfuse dataset {pulled.name!r}"
        self._show(pulled, [head, f"version {pulled.version}", f"digest {pulled.digest}"])

    def _show(self, result: Any, lines: list[str]) -> None:
        if self._as_json:
            show_json(self._redactor.data(to_builtins(result)))
        else:
            print(*(literal(self._redactor.text(line)) for line in lines), sep="\n")

    def _faults(self, findings: Findings, dataset: Dataset | None) -> Iterator[str]:
        advised = set()
        for fault in findings.faults:
            yield ""
            yield f"{fault.where}: {_named(fault.kind)}: {fault.problem}"
            yield from self._members(fault, dataset) if dataset else ()
            if fault.fix and fault.fix not in advised:
                advised.add(fault.fix)
                yield f"  {fault.fix}"
        kinds = Counter(fault.kind for fault in findings.faults)
        yield ""
        listed = ", ".join(f"{count:,} {_named(kind)}" for kind, count in kinds.items())
        yield f"Faults: {listed}." if kinds else "No faults."

    def _members(self, fault: Fault, dataset: Dataset) -> Iterator[str]:
        for member in fault.cases[:_CASES_PER_FAULT]:
            case = dataset[member.position]
            split = f" ({member.split})" if member.split else ""
            answer = f" -> {self._excerpt(case.expected, 30)}" if fault.kind == "conflict" else ""
            yield f"  {member.where}  {member.id}{split}  {self._excerpt(case.input, 70)}{answer}"
        if (more := len(fault.cases) - _CASES_PER_FAULT) > 0:
            yield f"  and {more:,} more, which --json lists"

    def _coverage(self, key: str, values: list[ValueCoverage] | None, splits: list[str]) -> Iterator[str]:
        if values is None:
            yield f"{self._excerpt(key, 40)}: more than {MAX_VALUES} values"
            return
        columns = [] if splits == ["none"] else splits
        names = [self._excerpt(name, 40) for name in (key, *(row.value for row in values))]
        width = max(map(len, names)) + 2
        yield names[0].ljust(width) + "".join(f"{name:>8}" for name in ("cases", *columns))
        for name, row in zip(names[1:], values, strict=True):
            counts = "".join(f"{count:>8,}" for count in (row.cases, *map(row.splits.get, columns)))
            yield f"  {name}".ljust(width) + counts + (f"  none in {', '.join(row.gaps)}" if row.gaps else "")

    def _excerpt(self, value: Any, limit: int) -> str:
        # Cut last: half a secret would no longer be recognised.
        return shortened(as_text(self._redactor.data(value)), limit)


def _named(kind: str) -> str:
    return kind.replace("_", " ")


def _counted(cases: int, splits: dict[str, int]) -> str:
    parts = [f"{count:,} {'without a split' if name == 'none' else name}" for name, count in splits.items()]
    detail = f" ({', '.join(parts)})" if set(splits) - {"none"} else ""
    return f"{cases:,} case{'s' * (cases != 1)}{detail}"
