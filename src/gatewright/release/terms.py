"""Whether a run on this candidate's digest was also of the cases, checks and gates that this commit holds."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from os.path import relpath
from typing import Any

from msgspec import Struct

from gatewright.ci.base import changed_files
from gatewright.ci.paths import is_for_people, matches
from gatewright.ci.pipeline import Pipeline
from gatewright.core.digest import digest
from gatewright.core.text import shortened
from gatewright.core.trial import BASELINE
from gatewright.curation.source import dataset_file
from gatewright.experiment.planning.plan import Plan
from gatewright.files.lock import Lock
from gatewright.suite.settings import Suite
from gatewright.targets import Host, Target


class Manifest(Struct):
    """What a release reads of a run's `manifest.json`."""

    suite: str | None = None
    parts: dict[str, str | None] = {}
    rules: Any = None


@dataclass
class Terms:
    pipeline: Pipeline
    suite: Suite
    lane: str | None
    candidate: Target
    host: Host
    cleanup: ExitStack

    def difference_from(self, manifest: Manifest) -> str | None:
        today = self._plan.manifest
        if manifest.parts.get("dataset") != today["parts"]["dataset"]:
            return "had another dataset"
        if manifest.parts.get("checks") != today["parts"]["checks"]:
            return "had other checks"
        return (
            "had other gates or another policy" if digest(manifest.rules) != digest(today["rules"]) else None
        )

    def unseen_since(self, commit: str | None) -> str | None:
        names = shortened(", ".join(self._unseen_changes(commit)), 200)
        return (
            f"may not have seen today's {names}, which the candidate's `files` should list" if names else None
        )

    @cached_property
    def _plan(self) -> Plan:
        """The baseline is left out: it is often another commit, and need not be here."""
        section = self.suite.section
        alone = replace(section, raw={key: value for key, value in section.raw.items() if key != BASELINE})
        return Plan(replace(self.suite, section=alone), self.host, self.cleanup, self.lane)

    def _unseen_changes(self, commit: str | None) -> list[str]:
        """Files in the suite's `paths` that no digest covers, such as a prompt that the app opens itself."""
        pipeline, git = self.pipeline, self.pipeline.git
        guards = [each for each in pipeline.settings.suites if self._is_suite(each.suite)]
        paths = [path for guard in guards for path in guard.paths]
        if not paths:
            return []
        known = commit and git.commit(commit)
        suspects = changed_files(pipeline, known) if known else git.names("ls-files")
        folder, checks = self.suite.section.folder, self._plan.checklist
        named = [*self.candidate.manifest["contents"], *checks.own_contents]
        named += [name for check in checks.shared.values() for name in check.manifest["contents"]]
        files = [*(folder / name for name in named), self.suite.file, dataset_file(self.suite)]
        files.append(Lock.beside(folder).path)
        covered = {relpath(file.resolve(), pipeline.folder) for file in files if file}
        return [
            name for name in suspects if matches(name, paths) and not (name in covered or is_for_people(name))
        ]

    def _is_suite(self, name: str) -> bool:
        return bool(self.suite.file and (self.pipeline.folder / name).resolve() == self.suite.file.resolve())
