"""The folder that holds a run's evidence."""

import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from gatewright.ci.pipeline import LAYERS, Pipeline
from gatewright.ci.testing.report import BUILD, DOCS, TestReport
from gatewright.ci.testing.summary import markdown_summary
from gatewright.core.text import json_line
from gatewright.experiment.workspace import Workspace, writing_to
from gatewright.files.writing import replace_text
from gatewright.reports.escaping import literal

RESULT, JUNIT, COVERAGE, SUMMARY = "result.json", "junit.xml", "coverage.lcov", "report.md"
LOGS, ARTIFACTS, REPAIR = "logs", "artifacts", "ci-autofix"


def kept_runs(pipeline: Pipeline) -> Path:
    return Workspace(pipeline.folder).own_folder() / "tests"


def new_folder(pipeline: Pipeline) -> Path:
    return kept_runs(pipeline) / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(3).hex()}"


def clear(out: Path, pipeline: Pipeline | None = None) -> None:
    """Only what an earlier run wrote goes: the folder may hold the user's files too."""
    Workspace(out, out=out).clear_out(RESULT, JUNIT, COVERAGE, SUMMARY)
    with writing_to(out):
        if not any(out.iterdir()):
            (out / ".gitignore").write_text("*\n")
        shutil.rmtree(out / REPAIR, ignore_errors=True)
        (out / LOGS / f"{DOCS}.log").unlink(missing_ok=True)
        for service in pipeline.settings.services if pipeline else ():
            for layer in (BUILD, *LAYERS):
                (out / LOGS / f"{service}.{layer}.log").unlink(missing_ok=True)
                shutil.rmtree(out / ARTIFACTS / f"{service}.{layer}", ignore_errors=True)


def write_log(path: Path, redacted: str) -> None:
    """So that it is safe to print in a CI job."""
    replace_text(path, "\n".join(map(literal, redacted.replace("\r\n", "\n").expandtabs().split("\n"))))


def write_report(report: TestReport, out: Path) -> None:
    replace_text(out / SUMMARY, markdown_summary(report))
    replace_text(out / RESULT, msgspec.json.format(json_line(report), indent=2).decode() + "\n")
