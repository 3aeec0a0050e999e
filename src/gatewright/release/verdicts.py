"""Requires a suite's verdict on the very candidate that this commit holds."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from msgspec import DecodeError, Struct
from msgspec.json import decode
from sqlalchemy import select

from gatewright.core.errors import EvidenceError
from gatewright.core.result import ExitCode, Result
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.experiment.hosting import host_for
from gatewright.experiment.workspace import Workspace
from gatewright.files.text import shown
from gatewright.release.refusal import Refusal
from gatewright.release.requirement import Requirement, Subject
from gatewright.release.settings import OTHER, endpoint_of
from gatewright.store.tables import runs
from gatewright.suite.environment import Environment
from gatewright.suite.settings import Suite
from gatewright.targets import Target, build_target

_SATISFIED_BY = {"PROMOTE": {"PROMOTE"}, "HOLD": {"PROMOTE", "HOLD"}, "PASS": {"PROMOTE", "HOLD", "PASS"}}
_DECIDED = (ExitCode.OK, ExitCode.REJECTED, ExitCode.HELD)


class _Manifest(Struct):
    suite: str | None = None


@dataclass(frozen=True)
class _Finding:
    """What one run made of the candidate."""

    run: Result
    outcome: str
    rejects: bool

    @property
    def at(self) -> datetime:
        return datetime.fromisoformat(self.run.started_at)


class RequiredVerdict(Requirement):
    suite: str
    lane: Literal["smoke", "nightly", "promotion", "load"] | None = "promotion"
    verdict: Literal["PROMOTE", "HOLD", "PASS"] = "PROMOTE"

    def proof(self, subject: Subject) -> str:
        file = subject.pipeline.folder / self.suite
        suite = Suite.load(file, Environment(offline=True))
        if CANDIDATE not in suite.arms:
            raise suite.section["candidates"].error("a release is of one candidate", "Write `candidate`.")
        with Workspace(suite.section.folder, subject.db) as workspace, ExitStack() as cleanup:
            target = build_target(suite.arms[CANDIDATE], host_for(suite, workspace, cleanup))
            digest = target.manifest["digest"]
            results = [*_stored(workspace, suite.name), *_in_folders(subject)]
        own = (run for run, manifest in results if (run.name, manifest.suite) == (suite.name, file.name))
        findings = [finding for run in own for finding in _findings(run, digest)]
        in_lane = [each for each in findings if each.run.lane == self.lane]
        about = f"candidate {digest[:12]}"
        if not _digest_covers_code(target):
            since = self._deployed_since(target, subject)
            in_lane = [
                each
                for each in in_lane
                if each.run.git_sha == subject.commit and each.at >= (since or each.at)
            ]
            about += f" at commit {subject.commit[:12]}"
        return self._decide(in_lane, findings, about)

    def _decide(self, in_lane: list[_Finding], findings: list[_Finding], about: str) -> str:
        """The lane's newest verdict counts, unless any lane has rejected the candidate since."""
        lane = f" --lane {self.lane}" if self.lane else ""
        command = (
            f"gatewright load {self.suite}" if self.lane == "load" else f"gatewright run {self.suite}{lane}"
        )
        if not in_lane:
            fix = (
                f"Run `{command}` with the variables of this job, or name that run's folder with --evidence."
            )
            problem = f"{self.suite} has no verdict for {about} in the {self.lane or 'default'} lane"
            raise Refusal(problem, fix, ExitCode.INSUFFICIENT)
        newest = max(in_lane, key=lambda each: (each.at, each.outcome not in _SATISFIED_BY[self.verdict]))
        final = next((each for each in findings if each.rejects and each.at >= newest.at), newest)
        said = f"{self.suite}: {final.outcome} for {about} in run {final.run.run_id}"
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


def _findings(run: Result, digest: str) -> Iterator[_Finding]:
    ranked = {each.name: each for each in run.ranking}
    for name, arm in run.distinct_arms.items():
        decision = ranked.get(name, run)
        rejects = decision.exit_code == ExitCode.REJECTED
        if name != BASELINE and arm.digest == digest and (rejects or run.exit_code in _DECIDED):
            yield _Finding(run, decision.outcome, rejects)


def _stored(workspace: Workspace, suite_name: str) -> Iterator[tuple[Result, _Manifest]]:
    query = select(runs.c.result, runs.c.manifest).where(runs.c.suite == suite_name)
    with workspace.database.read() as connection:
        for result, manifest in connection.execute(query):
            yield decode(result, type=Result), decode(manifest, type=_Manifest)


def _in_folders(subject: Subject) -> Iterator[tuple[Result, _Manifest]]:
    for folder in subject.folders:
        for trials in folder.rglob("trials.jsonl"):
            yield _read_run(trials.parent)


def _read_run(folder: Path) -> tuple[Result, _Manifest]:
    try:
        result, manifest = ((folder / name).read_bytes() for name in ("result.json", "manifest.json"))
        return decode(result, type=Result), decode(manifest, type=_Manifest)
    except (OSError, DecodeError):
        fix = "It might hold a REJECT. Give the folder as the run wrote it."
        raise EvidenceError(shown(folder), "this run's result cannot be read", fix) from None
