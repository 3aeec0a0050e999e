"""How every kind of run ends: a result, and its six artifacts on disk."""

from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from gatewright.core.errors import EvidenceError, GatewrightError
from gatewright.core.record import RunRecord
from gatewright.core.redaction import Redactor
from gatewright.core.result import Result, Status
from gatewright.experiment.provenance import Provenance
from gatewright.experiment.workspace import Workspace, writing_to
from gatewright.files.text import shown
from gatewright.reports import Highlights, write_artifacts


@dataclass(frozen=True)
class Outcome:
    """`error` is what kept the run from having evidence, if anything did. It has been redacted."""

    result: Result
    folder: Path | None
    highlights: Highlights | None = None
    error: GatewrightError | None = None


def publish(record: RunRecord, workspace: Workspace) -> Outcome:
    folder = workspace.folder_for(record.result.run_id)
    result = msgspec.structs.replace(record.result, artifacts=shown(folder))
    with writing_to(folder):
        return Outcome(
            result,
            folder,
            write_artifacts(replace(record, result=result), folder, workspace.default_folders_of),
        )


def publish_error(
    error: GatewrightError, run: Provenance, workspace: Workspace, redactor: Redactor
) -> Outcome:
    """A run that could not start or finish still says so on disk, where that is possible."""
    error = type(error)(
        redactor.text(error.where), redactor.message(error.problem), redactor.message(error.fix)
    )
    status = Status.BLOCKED_EXTERNAL if isinstance(error, EvidenceError) else Status.INVALID
    result = run.without_evidence(status, error.sentences)
    try:
        return replace(publish(RunRecord(result, {}), workspace), error=error)
    except EvidenceError:
        return Outcome(result, None, error=error)
