"""Everything that a run will do, built and validated before the first call."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins

from gatewright import __version__
from gatewright.checks import Checklist
from gatewright.core.digest import digest
from gatewright.core.errors import InputError
from gatewright.core.redaction import Redactor
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.curation.freezing import frozen_version
from gatewright.curation.source import dataset_file, open_dataset
from gatewright.experiment.planning.bases import bases_of
from gatewright.experiment.planning.preflight import (
    require_prices,
    require_tool_reports,
    require_versions_apart,
    validate_cases,
)
from gatewright.experiment.planning.rules import rules_of
from gatewright.experiment.planning.sampling import Selection, select
from gatewright.policy import ArmPlan, Look
from gatewright.suite.lanes import LOAD, PROMOTION, SMOKE, lane_of
from gatewright.suite.settings import Suite
from gatewright.targets import Host, Target, build_target

if TYPE_CHECKING:
    from gatewright.experiment.snapshot.against import Against
    from gatewright.tracing import Exporter


@dataclass(frozen=True)
class Replay:
    """A stored run's arms and cases, in place of the suite's. `look` is the one that it ended at."""

    arms: dict[str, Target]
    case_ids: set[str]
    look: Look | None


class Plan:
    def __init__(
        self,
        suite: Suite,
        host: Host,
        cleanup: ExitStack,
        lane: str | None = None,
        *,
        early_stop: bool = False,
        replay: Replay | None = None,
        against: "Against | None" = None,
        resumed: Mapping[str, ArmPlan] | None = None,
    ) -> None:
        self.suite, self.settings, self.host, self.cleanup = suite, suite.settings, host, cleanup
        self.lane = lane_of(lane, self.settings.lanes, self.settings.repeats, self.settings.budget_usd)
        if replay:
            self.lane = replace(self.lane, repeats=None)
        self.early_stop, self.last_look = early_stop, replay.look if replay else None
        self.against, self.exporter = against, exporter_of(suite)
        self.dataset = cleanup.enter_context(open_dataset(suite))
        file = dataset_file(suite)
        self.frozen = frozen_version(self.dataset, file, suite.section.folder) if file else None
        # Targets before checks: a check may share the app's file, whose import is the app's to answer for.
        self.arms = replay.arms if replay else self._build_arms()
        baseline_commit = against.commit if against else None
        self.bases = bases_of(self.arms, suite.section.folder, baseline_commit, resumed or {})
        self.checklist = Checklist(suite.section["checks"], host)
        self.repeats = {name: self.lane.repeats_for(arm.recorded_repeats) for name, arm in self.arms.items()}
        self.selection = self._select(replay)
        self.check_names = validate_cases(
            self.dataset, self.selection.all, self.arms, self.checklist, self.redactor
        )
        require_tool_reports(self.arms.values(), self.checklist)
        require_versions_apart(self.arms.values())
        self.rules = rules_of(suite, self.checklist, lane)
        if self.lane.budget_usd is not None:
            require_prices(self.callees, of_apps=self.settings.budget_usd is not None)
        if early_stop and (lane == SMOKE or BASELINE not in self.arms):
            fix = "It is for comparisons, and the smoke lane has a stopping rule of its own."
            raise InputError("--early-stop", "this run cannot stop early", fix)

    @property
    def redactor(self) -> Redactor:
        return self.host.environment.redactor()

    @property
    def callees(self) -> list[Target]:
        """The arms, and the models of the judges."""
        return [*self.arms.values(), *self.host.judge_models.values()]

    @property
    def trials_per_case(self) -> int:
        return sum(self.repeats.values())

    @property
    def arm_plans(self) -> dict[str, ArmPlan]:
        return {
            name: ArmPlan(
                self.redactor.text(arm.label),
                arm.manifest["digest"],
                arm.model is not None,
                arm.barrier,
                self.bases[name],
            )
            for name, arm in self.arms.items()
        }

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """`fingerprint` covers what is measured; `terms` also how it is judged, `digest` also how often."""
        arms = {name: target.manifest for name, target in self.arms.items()}
        checks = {name: criterion.manifest for name, criterion in self.checklist.shared.items()}
        check_digests = {name: check["digest"] for name, check in checks.items()}
        parts = {
            "dataset": self.dataset.digest,
            "targets": digest({name: arm["digest"] for name, arm in arms.items()}),
            "checks": digest([check_digests, self.checklist.own_contents]),
            "lane": self.lane.name,
        }
        protocol = {
            "repeats": self.repeats,
            "sample": [len(self.selection.sample), len(self.selection.reserve)],
            "early_stop": self.early_stop,
            "timeout": self.settings.timeout,
            "measure_reliability": self.settings.measure_reliability,
            "rules": to_builtins(self.rules, order="sorted"),
        }
        return {
            "gatewright": __version__,
            "suite": self.suite.file and self.suite.file.name,
            "digest": digest([parts, protocol]),
            "fingerprint": digest(parts),
            "terms": digest([parts, protocol["rules"]]),
            "altered": False,
            "against": self.against and {"ref": self.against.ref, "commit": self.against.commit},
            "parts": parts,
            "arm_plans": to_builtins(self.arm_plans),
            "dataset_origin": self.dataset.origin and self.redactor.data(self.dataset.origin.summary),
            "dataset_version": self.frozen and self.frozen.version,
            **self.redactor.data(to_builtins({"arms": arms, "checks": checks}, enc_hook=repr)),
            "judges": sorted({name for name, _ in self.checklist.judges}),
            **protocol,
        }

    def _build_arms(self) -> dict[str, Target]:
        if self.against:
            return self.against.build_arms(self.host, self.cleanup)
        sections = self.suite.arms
        if self.lane.name == LOAD:
            if CANDIDATE not in sections:
                raise self.suite.section["candidates"].error(
                    "a load is for one candidate", "Write `candidate`."
                )
            sections = {CANDIDATE: sections[CANDIDATE]}
        return {name: build_target(section, self.host) for name, section in sections.items()}

    def _select(self, replay: Replay | None) -> Selection:
        section = self.suite.section["dataset"]
        if replay:
            found = [
                position for position, case_id in enumerate(self.dataset.ids) if case_id in replay.case_ids
            ]
            if gone := sorted(replay.case_ids.difference(self.dataset.ids)):
                problem = f"the dataset lacks {len(gone):,} of that run's cases, such as {gone[0]!r}"
                raise section.error(problem, "Restore them, or name the run's own suite with --suite.")
            return Selection(found, [])
        if self.lane.name == PROMOTION and "test" not in self.dataset.splits:
            fix = "Make one with `gatewright dataset split`, then freeze the dataset."
            raise section.error("the promotion lane runs the frozen `test` split, and there is none", fix)
        selection = select(self.dataset, self.lane, self.suite)
        if not selection.sample:
            fix = "That split is kept for the promotion lane. Put some cases in `dev` or `train`."
            raise section.error("every case is in the `test` split", fix)
        return selection


def exporter_of(suite: Suite) -> "Exporter | None":
    """Nothing is sent anywhere, or even imported, unless the suite asks."""
    if {"langfuse", "otlp"}.isdisjoint(suite.section.raw):
        return None
    from gatewright.tracing import Exporter

    return Exporter(suite)
