"""The promotion lane's conditions: a frozen, clean test split, used once for each candidate."""

import os
from collections.abc import Iterable, Iterator

from gatewright.core.errors import EvidenceError, InputError
from gatewright.core.result import SplitUse
from gatewright.core.trial import BASELINE
from gatewright.core.trust import Trust
from gatewright.curation.freezing import Frozen, contamination, contamination_error
from gatewright.experiment.plan import Plan
from gatewright.experiment.recorder import Source
from gatewright.experiment.workspace import Workspace
from gatewright.policy import fewest_cases_to_promote
from gatewright.store.records import DatabaseRecords, GitRecords, Records
from gatewright.targets.providers.names import family_of


def _require_promotable(plan: Plan) -> Frozen:
    """Refuses, before anything is spent or used, a run that could not end in a sound PROMOTE."""
    dataset = plan.suite.section["dataset"]
    if BASELINE not in plan.arms:
        raise plan.suite.section.error(
            "the promotion lane needs a baseline", "Add the version in production."
        )
    if plan.frozen is None:
        fix = "Run `gatewright dataset split` and `freeze` on its file, and commit gatewright.lock."
        raise dataset.error("the promotion lane needs a frozen dataset", fix)
    if leaks := contamination(plan.dataset):
        raise contamination_error(plan.dataset, leaks)
    cases = plan.dataset.splits.count("test")
    needed = fewest_cases_to_promote(plan.rules.policy, len(plan.arms) - 1, early_stop=plan.early_stop)
    if cases < needed:
        problem = f"the test split has {cases:,} cases, too few for any PROMOTE: that takes {needed:,}"
        raise dataset.error(problem, "Add cases, then split and freeze again.")
    return plan.frozen


def promotion_blockers(plan: Plan, sources: Iterable[Source]) -> Iterator[str]:
    """Why a PROMOTE could not be believed."""
    if plan.first_terms not in (None, plan.manifest["terms"]):
        yield "The checks, cases or rules have changed since the test split was used, so this cannot promote."
    own = {
        family_of(name)
        for each in sources
        if each.arm != BASELINE
        for name in (each.asked, each.served)
        if name
    }
    for criterion, check in plan.checklist.judges.values():
        if criterion.only_annotates or (criterion.gate is None and not criterion.weight):
            continue
        if criterion.trust is not Trust.TRUST:
            state = f"is {criterion.trust}" if criterion.trust else "has not been calibrated"
            yield f"The judge {criterion.name!r} {state}, so it cannot decide a promotion."
        if family_of(check.model.model or "") in own:
            yield f"The judge {criterion.name!r} is the candidate's own model, so it cannot promote it."


def records_of(workspace: Workspace) -> Records:
    if not workspace.db and GitRecords.possible_in(workspace.beside):
        return GitRecords(workspace.beside)
    if not workspace.db and (os.environ.get("GITHUB_ACTIONS") or os.environ.get("GITLAB_CI")):
        problem = "this CI job has neither a git checkout nor a shared database to keep its record in"
        raise EvidenceError("--db", problem, "Check the repository out with git, or set GATEWRIGHT_DB.")
    return DatabaseRecords(workspace.database)


class Claim:
    """A run's claim to the test split. It is checked when made, and recorded before the first call."""

    def __init__(self, plan: Plan, workspace: Workspace, reason: str | None) -> None:
        self._frozen, self._records = _require_promotable(plan), records_of(workspace)
        self._reason = plan.redactor.message((reason or "").strip()) or None
        folder = f"uses/{self._frozen.test_digest[:20]}"
        self._taken = self._records.names(folder)
        self._earlier: dict[str, int] = {}
        for arm, target in plan.arms.items():
            if arm != BASELINE:
                own = f"{folder}/{target.manifest['digest'][:20]}"
                uses = self._earlier[own] = sum(name.startswith(f"{own}/") for name in self._taken)
                if uses and not self._reason:
                    raise self._refusal(f"{target.label} has had {uses}")

    def record(self, run_id: str) -> SplitUse:
        for own, uses in self._earlier.items():
            if not self._records.claim(f"{own}/{uses + 1}", {"run_id": run_id, "reason": self._reason}):
                raise self._refusal("another run has just taken this one's")
        return SplitUse(
            dataset_version=self._frozen.version,
            earlier_uses=max(self._earlier.values()),
            earlier_uses_by_any=len(self._taken),
            reason=self._reason,
            kept_in=self._records.where,
        )

    def _refusal(self, why: str) -> InputError:
        problem = f"a candidate gets one try at the test split, and {why} (see {self._records.where})"
        return InputError(
            "--lane promotion", problem, 'Continue that run with --resume, or say why: --reason "..."'
        )
