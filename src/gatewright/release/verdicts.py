"""Requires a suite's verdict on the very candidate that this commit holds."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from msgspec import DecodeError
from msgspec.json import decode
from pydantic import Field, model_validator
from sqlalchemy import select

from gatewright.core.basis import Basis
from gatewright.core.errors import EvidenceError
from gatewright.core.result import ExitCode, Result, Verdict
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.experiment.running.hosting import host_for
from gatewright.experiment.workspace import Workspace
from gatewright.files.text import shown
from gatewright.release.refusal import Refusal
from gatewright.release.requirement import Requirement, Subject
from gatewright.release.settings import OTHER, endpoint_of
from gatewright.release.terms import Manifest, Terms
from gatewright.reports.escaping import markdown_line
from gatewright.store.tables import runs
from gatewright.suite.environment import Environment
from gatewright.suite.settings import Suite
from gatewright.targets import Target, build_target

_SATISFIED_BY = {"PROMOTE": {"PROMOTE"}, "HOLD": {"PROMOTE", "HOLD"}, "PASS": {"PROMOTE", "HOLD", "PASS"}}
_DECIDED = (ExitCode.OK, ExitCode.REJECTED, ExitCode.HELD)


@dataclass(frozen=True)
class _Finding:
    """What one run made of the candidate."""

    run: Result
    manifest: Manifest
    outcome: str
    rejects: bool
    evidence: Basis | None

    @property
    def at(self) -> datetime:
        return datetime.fromisoformat(self.run.started_at)


class RequiredVerdict(Requirement):
    suite: str = Field(description="The suite's file.")
    lane: Literal["smoke", "nightly", "promotion", "load"] | None = Field(
        default="promotion", description="The lane of the run."
    )
    verdict: Literal["PROMOTE", "HOLD", "PASS"] = Field(
        default="PROMOTE", description="The least that will do. PASS is for no baseline."
    )
    evidence: Literal["live"] | None = Field(
        default=None, description="Ask for a live run of a browser, at this commit."
    )

    @model_validator(mode="before")
    @classmethod
    def _live_is_a_plain_run(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"lane": None, "verdict": "PASS"} | given if given.get("evidence") else given

    def proof(self, subject: Subject) -> str:
        file = subject.pipeline.folder / self.suite
        suite = Suite.load(file, Environment(offline=True))
        if CANDIDATE not in suite.arms:
            raise suite.section["candidates"].error("a release is of one candidate", "Write `candidate`.")
        with Workspace(suite.section.folder, subject.db) as workspace, ExitStack() as cleanup:
            target = build_target(suite.arms[CANDIDATE], host := host_for(suite, workspace, cleanup))
            digest = target.manifest["digest"]
            findings = [
                finding
                for run, manifest in (*_stored(workspace, suite.name), *_in_folders(subject))
                if (run.name, manifest.suite) == (suite.name, file.name)
                for finding in _findings(run, manifest, digest)
            ]
            in_lane = [each for each in findings if each.run.lane == self.lane]
            about = f"candidate {digest[:12]}"
            if self.evidence:
                in_lane = self._made_live(in_lane, target, subject.commit)
            if not _digest_covers_code(target):
                since = self._deployed_since(target, subject)
                in_lane = [
                    each
                    for each in in_lane
                    if each.run.git_sha == subject.commit and each.at >= (since or each.at)
                ]
                about += f" at commit {subject.commit[:12]}"
            terms = Terms(subject.pipeline, suite, self.lane, target, host, cleanup)
            return self._decide(self._on_todays_terms(in_lane, terms, subject), findings, about)

    @property
    def _command(self) -> str:
        lane = f" --lane {self.lane}" if self.lane else ""
        run = f"gatewright run {self.suite}{lane}{' --live' if self.evidence else ''}"
        return f"gatewright load {self.suite}" if self.lane == "load" else run

    def _made_live(self, in_lane: list[_Finding], target: Target, commit: str) -> list[_Finding]:
        """By the run itself, at this commit alone, and with no file changed."""
        if target.evidence != "live":
            problem = "a release requires live evidence, and this is not a browser target with `mode: live`"
            raise target.section.error(problem, "Give this job the variables of the live run.")
        wanted = Basis(kind="live", commit=commit, dirty=False)
        if made := [each for each in in_lane if each.evidence == wanted]:
            return made
        problem = f"{self.suite} has no live evidence for commit {commit[:12]}"
        if newest := max(in_lane, key=lambda each: each.at, default=None):
            problem += f": that of run {newest.run.run_id} is {newest.evidence}"
        fix = f"Run `{self._command}` on a clean checkout of it, or name that run's folder with --evidence."
        raise Refusal(problem, fix, ExitCode.INSUFFICIENT)

    def _on_todays_terms(self, in_lane: list[_Finding], terms: Terms, subject: Subject) -> list[_Finding]:
        """A live candidate keeps its verdict when cases or checks change, as it could never beat itself."""
        notes = (release.notes for release in reversed(subject.state.releases))
        live = next((text for text in notes if f"- {markdown_line(self.suite)}" in text), "")
        kept, outdated = [], ""
        for each in sorted(in_lane, key=lambda each: each.at):
            run, is_live = each.run, markdown_line(each.run.run_id) in live
            difference = None if is_live or each.rejects else terms.difference_from(each.manifest)
            if difference := difference or terms.unseen_since(run.git_sha):
                outdated = f"run {run.run_id} {difference}"
            else:
                kept.append(each)
        if outdated and not kept:
            problem = f"{self.suite} has no verdict for what this commit holds: {outdated}"
            raise Refusal(problem, f"Run `{self._command}` again.", ExitCode.INSUFFICIENT)
        return kept

    def _decide(self, in_lane: list[_Finding], findings: list[_Finding], about: str) -> str:
        """The lane's newest verdict counts, unless any lane has rejected the candidate since."""
        if not in_lane:
            fix = f"Run `{self._command}` with this job's variables, or name its folder with --evidence."
            problem = f"{self.suite} has no verdict for {about} in the {self.lane or 'default'} lane"
            raise Refusal(problem, fix, ExitCode.INSUFFICIENT)
        newest = max(in_lane, key=lambda each: (each.at, each.outcome not in _SATISFIED_BY[self.verdict]))
        final = next((each for each in findings if each.rejects and each.at >= newest.at), newest)
        said = f"{self.suite}: {final.outcome} for {about} in run {final.run.run_id}"
        said += f" (evidence: {final.evidence})" if final.evidence else ""
        if final.outcome not in _SATISFIED_BY[self.verdict]:
            exit_code = ExitCode.REJECTED if final.rejects else ExitCode.HELD
            raise Refusal(f"{said}, and a release needs {self.verdict}", final.run.reasons[0], exit_code)
        return said

    def _deployed_since(self, target: Target, subject: Subject) -> datetime | None:
        """Where the candidate is one of the colours, a run counts only if this commit was there."""
        place = endpoint_of(_url_of(target) or "")
        for move in subject.moves:
            for address in (move.settings.url, *map(move.settings.address, OTHER)):
                started = subject.state.started.get(address)
                if endpoint_of(address) != place:
                    continue
                if started and started.commit == subject.commit:
                    return started.since
                problem = f"the candidate of {self.suite} is {address}, which has not served this commit"
                fix = "Run `gatewright release --preview`, and then the suite on the address that it prints."
                raise Refusal(problem, fix, ExitCode.INSUFFICIENT)
        return None


def _url_of(target: Target) -> str | None:
    """Of a server that runs whatever was last deployed to it."""
    section = target.section
    given = (section[key].value() for key in ("http", "mcp") if section["start"].raw is None)
    return next((each for each in given if str(each).startswith(("http://", "https://"))), None)


def _digest_covers_code(target: Target) -> bool:
    return target.model is not None or (bool(target.contents()) and not _url_of(target))


def _findings(run: Result, manifest: Manifest, digest: str) -> Iterator[_Finding]:
    ranked = {each.name: each for each in run.ranking}
    for name, arm in run.distinct_arms.items():
        decision = ranked.get(name, run)
        # `fail_on_regression` may have softened the exit code.
        rejects = decision.verdict is Verdict.REJECT or decision.exit_code == ExitCode.REJECTED
        if name != BASELINE and arm.digest == digest and (rejects or run.exit_code in _DECIDED):
            yield _Finding(run, manifest, decision.outcome, rejects, arm.evidence)


def _stored(workspace: Workspace, suite_name: str) -> Iterator[tuple[Result, Manifest]]:
    query = select(runs.c.result, runs.c.manifest).where(runs.c.suite == suite_name)
    with workspace.database.read() as connection:
        for result, manifest in connection.execute(query):
            yield decode(result, type=Result), decode(manifest, type=Manifest)


def _in_folders(subject: Subject) -> Iterator[tuple[Result, Manifest]]:
    for folder in subject.folders:
        for trials in folder.rglob("trials.jsonl"):
            yield _read_run(trials.parent)


def _read_run(folder: Path) -> tuple[Result, Manifest]:
    try:
        result, manifest = ((folder / name).read_bytes() for name in ("result.json", "manifest.json"))
        return decode(result, type=Result), decode(manifest, type=Manifest)
    except (OSError, DecodeError):
        fix = "It might hold a REJECT. Give the folder as the run wrote it."
        raise EvidenceError(shown(folder), "this run's result cannot be read", fix) from None
