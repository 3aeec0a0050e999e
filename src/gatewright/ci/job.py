"""All that `gatewright test` does: choose what to run, run it, and perhaps repair it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from gatewright.ci.changes import find_changes
from gatewright.ci.pipeline import Pipeline, RepairSettings
from gatewright.ci.testing import TestReport, folder, run_tests
from gatewright.ci.testing.report import Repair, StepResult
from gatewright.core.errors import GatewrightError, InputError
from gatewright.core.result import ExitCode
from gatewright.core.text import shortened
from gatewright.suite.environment import Environment


@dataclass(frozen=True)
class Job:
    config: Path | None
    changed: bool
    since: str | None
    layers: list[str] | None
    out: Path | None
    repair: bool

    def run(self, on_step: Callable[[StepResult, Path], None]) -> tuple[TestReport, Path]:
        """An invalid call raises, and leaves a result in `out` that says so."""
        if self.out:
            folder.clear(self.out)
        try:
            return self._run(Pipeline.load(self.config), on_step)
        except InputError as error:
            if self.out:
                reason = Environment().redactor().text(str(error))
                folder.write_report(TestReport(exit_code=ExitCode.INVALID, reasons=[reason]), self.out)
            raise

    def _run(
        self, pipeline: Pipeline, on_step: Callable[[StepResult, Path], None]
    ) -> tuple[TestReport, Path]:
        settings = pipeline.settings.repair
        if self.repair and not settings:
            raise InputError("--repair", f"{pipeline.file.name} has no `repair`", "Add `repair: {run: ...}`.")
        out = (self.out or folder.new_folder(pipeline)).absolute()
        changes = find_changes(pipeline, self.since) if self.changed or self.since is not None else None
        notes = [changes.reason] if changes else []
        if changes and changes.unclaimed:
            notes.append(f"In no service or suite: {shortened(', '.join(changes.unclaimed), 300)}")
        report = run_tests(
            pipeline,
            changes.services if changes else None,
            self.layers,
            out,
            docs=bool(changes and changes.docs_only),
            notes=notes,
            on_step=lambda step: on_step(step, out),
        )
        if self.repair and settings and report.exit_code == ExitCode.REJECTED:
            report.repair = _repair(pipeline, settings, report, out)
            folder.write_report(report, out)
        return report, out


def _repair(pipeline: Pipeline, settings: RepairSettings, report: TestReport, out: Path) -> Repair:
    """Whatever comes of it, this commit has failed."""
    from gatewright.ci.repair import repair

    try:
        done = repair(pipeline, settings, report, out, out / folder.REPAIR)
    except GatewrightError as error:
        done = Repair("discarded", f"{error.problem}.")
    return structs.replace(done, reason=pipeline.redactor().text(done.reason))
