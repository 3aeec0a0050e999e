"""What earlier runs of the tests say about a commit."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from gatewright.ci.pipeline import Pipeline
from gatewright.ci.testing.folder import RESULT, kept_runs
from gatewright.ci.testing.report import DOCS, TestReport, worst
from gatewright.core.result import ExitCode


def passed_for(
    pipeline: Pipeline, commit: str, services: Iterable[str], folders: Sequence[Path] = ()
) -> bool:
    """Whether all layers of each service passed on a clean tree at this commit, and none has failed since.

    The runs kept in `.gatewright/` and those in `folders`, at any depth, are one history.
    """
    runs = [
        run
        for folder in (kept_runs(pipeline), *folders)
        for run in _runs_in(folder)
        if run.clean and run.commit == commit and run.pipeline_digest == pipeline.digest
    ]
    runs.sort(key=lambda run: run.started_at, reverse=True)
    return all(_passed(service, runs) for service in services)


def _passed(service: str, newest_first: Sequence[TestReport]) -> bool:
    for run in newest_first:
        if worst(step for step in run.steps if step.service == service and step.layer != DOCS) == "failed":
            return False
        if run.exit_code == ExitCode.OK and run.layers is None and service in run.services:
            return True
    return False


def _runs_in(folder: Path) -> Iterator[TestReport]:
    for file in folder.rglob(RESULT):
        # An evaluation's result has the same name.
        with suppress(OSError, msgspec.DecodeError):
            yield msgspec.json.decode(file.read_bytes(), type=TestReport)
