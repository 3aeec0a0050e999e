"""Runs one build or one layer, and judges it by both its exit code and its reports."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from gatewright.ci.pipeline import Pipeline, TestSettings
from gatewright.ci.steps import Step, run_step
from gatewright.ci.testing.coverage import MergedCoverage
from gatewright.ci.testing.folder import ARTIFACTS, LOGS, write_log
from gatewright.ci.testing.junit import read_junit
from gatewright.ci.testing.outputs import Outputs, keep
from gatewright.ci.testing.report import Case, Counts, Status, StepResult
from gatewright.ci.testing.requirements import unmet
from gatewright.core.errors import InputError
from gatewright.core.redaction import Redactor
from gatewright.core.text import shortened, well_formed
from gatewright.experiment.workspace import writing_to

_NO_SUCH_COMMAND = 127
_MAX_NAMED_FAILURES = 50


@dataclass
class Bench:
    """`cases` are by step. `notes` are about evidence that decides nothing."""

    pipeline: Pipeline
    out: Path
    redactor: Redactor
    coverage: MergedCoverage
    cases: dict[str, list[Case]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def run(self, service: str, layer: str, settings: TestSettings) -> StepResult:
        folder = self.pipeline.folder_of(service)
        result = StepResult(service=service, layer=layer, status="blocked", reason="")
        if missing := list(unmet(settings.requires, folder)):
            result.reason = "; ".join(missing)
            return result
        outputs = Outputs(folder, settings.outputs)
        step = run_step(settings.run, folder, self.redactor, timeout=settings.timeout)
        result.seconds, result.log = round(step.seconds, 3), f"{LOGS}/{result.name}.log"
        write_log(self.out / result.log, step.log)
        cases, fault = self._read(settings.junit, outputs)
        self.cases[result.name] = cases
        result.tests = Counts.of(cases) if cases or (settings.junit and not fault) else None
        failed = [case for case in cases if case.state == "failed"][:_MAX_NAMED_FAILURES]
        result.failures = [shortened(f"{case.title}: {case.message}".rstrip(": "), 300) for case in failed]
        result.status, result.reason = _judge(step, result.tests, fault)
        self._add_coverage(result, settings.coverage, outputs, folder)
        if result.status != "passed":
            self._keep_artifacts(result, settings.artifacts, outputs, folder)
        return result

    def _read(self, patterns: list[str], outputs: Outputs) -> tuple[list[Case], str | None]:
        """The tests in the reports, and what is wrong with a report."""
        written = {pattern: outputs.written(pattern) for pattern in patterns}
        faults = [f"it wrote no report {pattern}" for pattern, files in written.items() if not files]
        cases = []
        for file in sorted({file for files in written.values() for file in files}):
            try:
                cases += read_junit(file, self.redactor)
            except InputError as error:
                faults.append(self.redactor.text(error.headline))
        return cases, next(iter(faults), None)

    def _add_coverage(self, result: StepResult, patterns: list[str], outputs: Outputs, folder: Path) -> None:
        for pattern in patterns:
            try:
                if not (files := outputs.written(pattern)):
                    raise InputError(pattern, "it was not written")
                for file in files:
                    self.coverage.add(file, folder)
            except InputError as error:
                self.notes.append(f"Coverage of {result.name} is missing: {error.headline}.")

    def _keep_artifacts(
        self, result: StepResult, patterns: list[str], outputs: Outputs, folder: Path
    ) -> None:
        for file in sorted({file for pattern in patterns for file in outputs.written(pattern)}):
            parts = [part for part in Path(os.path.relpath(file, folder)).parts if part != ".."]
            name = Path(ARTIFACTS, result.name, *map(well_formed, parts))
            if not file.is_symlink():
                with writing_to(self.out):
                    keep(file, self.out / name, self.redactor)
            if (self.out / name).exists():
                result.artifacts.append(name.as_posix())
            else:
                self.notes.append(f"{name} was not kept: it is a link, a broken archive, or too large.")


def _judge(step: Step, tests: Counts | None, fault: str | None) -> tuple[Status, str]:
    if step.exit_code is None:
        return "failed", f"it {step.ending}"
    if tests and tests.failed:
        return "failed", f"{tests}, although it {step.ending}" if step.passed else str(tests)
    if step.exit_code == _NO_SUCH_COMMAND:
        return "blocked", f"its command was not found (it {step.ending})"
    if tests and not tests.passed:
        return "blocked", "every test was skipped" if tests.skipped else "its report shows no test"
    if not step.passed:
        return "failed", f"it {step.ending}" + (", although its report shows no failure" if tests else "")
    if fault:
        return "blocked", fault
    return "passed", str(tests) if tests else f"it {step.ending}"
