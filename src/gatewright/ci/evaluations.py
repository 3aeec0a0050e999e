"""One lane over a repository's suites, as a CI job runs it: which of them, and against which commit."""

import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from gatewright.ci.base import deploy_tag, find_base
from gatewright.ci.changes import find_changes
from gatewright.ci.pipeline import FILE_NAME, Guard, Pipeline
from gatewright.core.errors import EvidenceError, GatewrightError, InputError
from gatewright.core.result import ExitCode, Result, Verdict
from gatewright.core.trial import BASELINE
from gatewright.experiment.workspace import Workspace
from gatewright.files.git import Git
from gatewright.files.text import shown
from gatewright.reports import ARTIFACTS, literal
from gatewright.reports.escaping import markdown_line
from gatewright.suite.ci_event import current_event
from gatewright.suite.environment import Environment
from gatewright.suite.lanes import NIGHTLY, SMOKE, STATIC
from gatewright.suite.location import DEFAULT_SUITE
from gatewright.suite.section import Section
from gatewright.suite.settings import Suite

# A job exits with the first of these that any suite has.
_GRAVEST_FIRST = (1, 2, 130, 3, 4, 0)


@dataclass(frozen=True)
class Evaluated:
    """`report` is Markdown. A suite may be `rejected` and still exit 0."""

    suite: str
    outcome: str
    exit_code: int
    report: str
    rejected: bool = False

    @classmethod
    def stopped(cls, suite: str, error: GatewrightError) -> "Evaluated":
        code = ExitCode.INVALID if isinstance(error, InputError) else ExitCode.INSUFFICIENT
        said = " ".join(Environment().redactor().text(error.sentences).split())
        print(literal(f"error: {said}"), file=sys.stderr)
        return cls(
            suite, "NO RESULT", code, f"## NO RESULT: {markdown_line(suite)}\n\n{markdown_line(said)}\n"
        )


def exit_code_of(evaluated: Sequence[Evaluated]) -> int:
    return min((int(each.exit_code) for each in evaluated), key=_GRAVEST_FIRST.index, default=0)


def pipeline_here() -> Pipeline:
    """An empty one, where the current folder has none."""
    file = Path(FILE_NAME).resolve()
    return Pipeline.load(file) if file.is_file() else Pipeline.empty(file.parent)


def guarding(suites: Sequence[Path]) -> Pipeline:
    """The pipeline of the current folder, with just `suites` if any are named.

    Nobody has said what a suite that it does not list depends on, so any change may reach that one.
    """
    pipeline = pipeline_here()
    folder = pipeline.folder
    if not suites and pipeline.settings.suites:
        return pipeline
    listed = {(folder / guard.suite).resolve(): guard for guard in pipeline.settings.suites}
    guards = []
    for path in suites or [DEFAULT_SUITE]:
        if not path.is_file():
            raise InputError(shown(path), "there is no such suite", "Name one, or write one: gatewright init")
        guards.append(listed.get(path.resolve()) or Guard(suite=path.as_posix(), paths=["."]))
    section = Section.of({"suites": [guard.model_dump() for guard in guards]}, "the call", folder)
    return replace(
        pipeline, section=section, settings=pipeline.settings.model_copy(update={"suites": guards})
    )


@dataclass(frozen=True)
class Job:
    """`against` is for the suites that have no baseline. `options` go to each `gatewright run`."""

    pipeline: Pipeline
    lane: str
    out: Path
    against: str | None = None
    options: Sequence[str] = ()
    only_changed: bool = False

    def run(self) -> Iterator[Evaluated]:
        for number, suite in enumerate(self._suites(), 1):
            try:
                yield self._evaluate(
                    suite, self.out / f"{number}-{re.sub(r'[^A-Za-z0-9]+', '-', suite)[-80:]}"
                )
            except GatewrightError as error:
                yield Evaluated.stopped(suite, error)

    def _suites(self) -> list[str]:
        if self.only_changed or (self.lane == SMOKE and _on_pull_request()):
            return find_changes(self.pipeline).suites
        return list(dict.fromkeys(guard.suite for guard in self.pipeline.settings.suites))

    def _evaluate(self, suite: str, out: Path) -> Evaluated:
        """In a process of its own, since two suites may import different modules of one name."""
        print(literal(f"Suite {suite}"), flush=True)
        Workspace(Path(), out=out).clear_out(*ARTIFACTS)
        against = self._baseline_for(self.pipeline.folder / suite)
        options = [f"--lane={self.lane}", f"--out={out}", *([f"--against={against}"] if against else [])]
        command = [sys.executable, "-P", "-m", "gatewright", "run", *options, *self.options, "--", suite]
        code = subprocess.run(command, stdout=sys.stdout, check=False).returncode
        try:
            result = msgspec.json.decode((out / "result.json").read_bytes(), type=Result)
            report = (out / "report.md").read_text(encoding="utf-8")
        except (OSError, msgspec.DecodeError):
            raise EvidenceError("", f"the run ended with code {code}, and left no result") from None
        return Evaluated(suite, result.outcome, result.exit_code, report, result.verdict is Verdict.REJECT)

    def _baseline_for(self, path: Path) -> str | None:
        """None if the suite has its own, or is new: then its gates alone decide."""
        if self.lane == STATIC or BASELINE in Suite.load(path, Environment(offline=True)).section.raw:
            return None
        git = Git(path.parent)
        for ref in filter(None, self._refs()):
            if not (commit := git.commit(ref)):
                raise InputError("--against", f"{ref!r} is not a commit here", "Use `fetch-depth: 0`.")
            if git.answer("cat-file", "-e", f"{commit}:./{path.name}") is not None:
                return ref
        return None

    def _refs(self) -> list[str | None]:
        if self.against:
            return [self.against]
        if _on_pull_request():
            base = find_base(self.pipeline, None)
            if not base.commit:
                raise EvidenceError("", "there is no commit to compare with", base.reason)
            return [base.commit]
        last_week = self.pipeline.git.answer("rev-list", "-1", "--first-parent", "--before=7.days", "HEAD")
        return [deploy_tag(self.pipeline), *([last_week, "HEAD"] if self.lane == NIGHTLY else [])]


def _on_pull_request() -> bool:
    return bool((event := current_event()) and event.is_pull_request)
