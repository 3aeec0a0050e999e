"""The docs check, in the place of tests, for a change to documentation alone."""

from pathlib import Path
from time import monotonic

from gatewright.ci.docs import check_docs
from gatewright.ci.pipeline import Pipeline
from gatewright.ci.testing.folder import LOGS, write_log
from gatewright.ci.testing.report import DOCS, Status, StepResult
from gatewright.core.result import ExitCode

_ENDINGS: dict[int, tuple[Status, str]] = {
    ExitCode.OK: ("passed", "no finding"),
    ExitCode.REJECTED: ("failed", "the documentation has faults"),
}


def docs_step(pipeline: Pipeline, out: Path) -> StepResult:
    started, log = monotonic(), f"{LOGS}/{DOCS}.log"
    found = check_docs(pipeline.folder)
    write_log(out / log, pipeline.redactor().text("\n".join(found.lines())))
    status, reason = _ENDINGS.get(found.exit_code, ("blocked", "the documentation could not be checked"))
    seconds = round(monotonic() - started, 3)
    return StepResult(service=DOCS, layer=DOCS, status=status, reason=reason, seconds=seconds, log=log)
