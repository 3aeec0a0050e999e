"""One call of `gatewright release`, from the evidence to the tag."""

import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from gatewright.ci.pipeline import Pipeline
from gatewright.core.errors import EvidenceError
from gatewright.core.result import ExitCode
from gatewright.release import evidence, scope, tags
from gatewright.release.journal import Attempt, Journal, Move, locked
from gatewright.release.refusal import Refusal
from gatewright.release.requirement import Subject
from gatewright.release.rollout import Rollout
from gatewright.release.settings import CanarySettings, Setup
from gatewright.release.shell import Shell, last_lines, output_of


@dataclass(frozen=True)
class Options:
    dry_run: bool = False
    preview: bool = False
    rollback: bool = False
    everything: bool = False
    evidence: Sequence[Path] = ()
    db: str | None = None


class Place(Struct):
    colour: str
    address: str
    release: str


class Outcome(Struct):
    """What `--json` prints. `services` says where each one's new version runs, or would."""

    summary: str
    services: dict[str, Place] = {}
    tag: str | None = None


class Releaser:
    def __init__(self, pipeline: Pipeline, options: Options, say: Callable[[str], None]) -> None:
        self._pipeline, self._options, self._say = pipeline, options, say
        self._setup = Setup.of(pipeline)
        self._settings, self._shell = self._setup.settings, Shell(self._setup)
        self._requirements = evidence.requirements_of(self._setup)

    def run(self) -> Outcome:
        act = self._roll_back if self._options.rollback else self._release
        if self._options.dry_run:
            if (journal := Journal(self._settings.state)).state.attempt:
                fix = "If it was killed, the next call without --dry-run recovers it."
                raise EvidenceError("", "an earlier release has not ended", fix)
            return act(journal)
        with locked(self._settings.state) as journal:
            self._shell.outwait_orphan()
            if killed := journal.state.attempt:
                self._say("Recovering from a release that did not end")
                self._rollout(killed, journal).recover()
                with suppress(EvidenceError):  # must not hold up a rollback, and is tried again below
                    tags.publish(journal, self._setup)
            outcome = self._outcome_of_recovery(killed, journal) or act(journal)
            tags.publish(journal, self._setup)
            return outcome

    def _outcome_of_recovery(self, killed: Attempt | None, journal: Journal) -> Outcome | None:
        """A rollback that is called again, as after a kill, must go back one release and not two."""
        if not (killed and self._options.rollback):
            return None
        releases, move = journal.state.releases, killed.moves[0]
        if killed.release and killed.release not in releases:
            return Outcome(f"Undid the unfinished release {killed.release.id}.")
        if not killed.release and journal.state.versions_of(move.service)[0] == move.new:
            return _outcome("Rolled back", killed.moves)
        return None

    def _release(self, journal: Journal) -> Outcome:
        options, setup, state = self._options, self._setup, journal.state
        version = tags.new_version(scope.clean_commit(self._pipeline))
        tag = tags.tag_for(version, setup)
        reach = scope.scope_of(setup, state, version.commit, everything=options.everything)
        if not reach.released:
            return Outcome("Nothing to release: no service differs from what is live.")
        versions = dict.fromkeys(reach.released, version)
        moves = scope.moves_to(versions, setup, state)
        subject = Subject(self._pipeline, version.commit, moves, state, options.evidence, options.db)
        # A preview is where such evidence is gathered.
        requirements = () if options.preview else self._requirements
        proofs = evidence.proofs(requirements, subject)
        for proof in proofs:
            self._say(proof)
        if options.dry_run:
            self._say(f"Tests to run first: {', '.join(evidence.untested(reach.changed, subject)) or 'none'}")
            return _outcome("Would preview" if options.preview else "Would release", moves)
        proofs += evidence.require_tests(reach.changed, subject, self._say)
        moves = scope.moves_to(versions, setup, state)
        attempt = Attempt(release=tags.describe(version, moves, proofs, setup), moves=moves)
        with (rollout := self._rollout(attempt, journal)).undone_on_failure():
            rollout.prepare(lambda: self._build(reach.released, version.commit))
            if options.preview:
                rollout.leave_as_preview()
                return _outcome("Previewing", moves)
            evidence.proofs(requirements, subject)  # a REJECT may have come meanwhile
            rollout.switch()
            if canary := self._settings.canary:
                self._say(f"Canary: serving for {canary.wait:g} s")
                rollout.watch(canary.wait)
                self._ask_monitor(canary, version.id)
            rollout.settle()
        return _outcome(f"Released {tag}", moves, tag)

    def _roll_back(self, journal: Journal) -> Outcome:
        moves = scope.moves_to(scope.versions_before(self._setup, journal.state), self._setup, journal.state)
        if self._options.dry_run:
            return _outcome("Would roll back", moves)
        with (rollout := self._rollout(Attempt(release=None, moves=moves), journal)).undone_on_failure():
            rollout.prepare(lambda: None)
            rollout.switch()
            rollout.settle()
        return _outcome("Rolled back", moves)

    def _build(self, services: list[str], commit: str) -> None:
        """Also after tests that passed, which may have run in another checkout."""
        for name in self._pipeline.in_build_order(services):
            if command := self._pipeline.settings.services[name].build:
                self._say(f"{name}: build")
                output_of(self._shell.run(command, self._pipeline.folder_of(name)), f"{name}'s `build`")
        scope.require_unedited(self._pipeline, commit)

    def _ask_monitor(self, canary: CanarySettings, release_id: str) -> None:
        suite = str(self._pipeline.folder / canary.suite)
        command = [sys.executable, "-Pm", "gatewright", "monitor", suite, "--once", "--release", release_id]
        variables = {"GATEWRIGHT_DB": self._options.db} if self._options.db else {}
        step = self._shell.run(shlex.join(command), Path.cwd(), variables)
        if not step.passed:
            exit_code = ExitCode.REJECTED if step.exit_code == ExitCode.REJECTED else ExitCode.INSUFFICIENT
            raise Refusal(f"the canary did not pass: `monitor` {step.ending}", last_lines(step), exit_code)

    def _rollout(self, attempt: Attempt, journal: Journal) -> Rollout:
        return Rollout(attempt, journal, self._settings, self._shell, self._say)


def _outcome(what: str, moves: Sequence[Move], tag: str | None = None) -> Outcome:
    places = {move.service: Place(move.idle, move.settings.address(move.idle), move.new.id) for move in moves}
    listed = ", ".join(f"{name} as {place.colour} on {place.address}" for name, place in places.items())
    return Outcome(f"{what}: {listed}.", places, tag)
