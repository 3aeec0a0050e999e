"""Writes the six artifacts in one pass over a run's cases."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from gatewright.core.record import RunRecord
from gatewright.core.text import json_line
from gatewright.reports.captures import Captures, FoldersOf
from gatewright.reports.case_rows import CaseRows, standing
from gatewright.reports.highlights import Highlights
from gatewright.reports.junit import junit_xml
from gatewright.reports.markdown import markdown_report
from gatewright.reports.outline import Outline
from gatewright.reports.page import page_chunks

ARTIFACTS = ("result.json", "trials.jsonl", "report.md", "report.html", "junit.xml", "manifest.json")


def write_artifacts(record: RunRecord, out: Path, folders_of: FoldersOf = lambda _: ()) -> Highlights:
    """Replace the artifacts in `out`. Once `result.json` is there, all of them are, and from this run."""
    out.mkdir(parents=True, exist_ok=True)
    for name in ARTIFACTS:
        (out / name).unlink(missing_ok=True)
    highlights, captures = Highlights(record.result), Captures(record.result, out, folders_of)
    outline = Outline(record.result, highlights, captures)
    with closing(CaseRows(record.result)) as rows:
        with _whole(out / "trials.jsonl") as file:
            trial_count = _stream_cases(record, file, rows, highlights, captures)
        with _whole(out / "report.html") as file:
            file.writelines(chunk.encode() for chunk in page_chunks(outline, rows))
    manifest = record.manifest | ({"trial_count": trial_count} if record.questions else {})
    if evidence := record.result.evidence:
        manifest = {"evidence": evidence} | manifest
    for name, content in (
        ("report.md", markdown_report(outline).encode()),
        ("junit.xml", junit_xml(outline)),
        ("manifest.json", _indented(manifest)),
        ("result.json", _indented(record.result)),
    ):
        with _whole(out / name) as file:
            file.write(content)
    return highlights


def _stream_cases(
    record: RunRecord, file: BinaryIO, rows: CaseRows, highlights: Highlights, captures: Captures
) -> int:
    """Returns how many trials it wrote. The first line of a case also holds what an import needs of it."""
    compared, candidate = record.result.comparison is not None, record.result.candidate_arm
    write, count = file.write, 0
    arms = record.result.arms.items()
    evidence = {name: b',"evidence":' + json_line(arm.evidence) for name, arm in arms if arm.evidence}
    questions = iter(record.questions()) if record.questions else None
    for case, trials in record.cases():
        ending = (
            b"}" if questions is None else b"," + json_line({"question": next(questions), "case": case})[1:]
        )
        for trial in trials:
            write(b"%b%b%b\n" % (json_line(trial)[:-1], evidence.get(trial.arm, b""), ending))
            ending = b"}"
            if trial.browser:
                captures.add(trial)
        count += len(trials)
        change, failed = standing(trials, candidate, compared)
        rows.add(case, trials, change, failed)
        if failed:
            highlights.add_failed(case, trials)
        if change == "worse":
            highlights.add_worse(case, trials)
    return count


def _indented(value: Any) -> bytes:
    return msgspec.json.format(json_line(value), indent=2) + b"\n"


@contextmanager
def _whole(path: Path) -> Iterator[BinaryIO]:
    """A file that gets its name only once it is complete."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb", buffering=1 << 18) as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
