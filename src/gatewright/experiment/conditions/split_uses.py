"""The record of which candidates have had a test split."""

import os
from heapq import nsmallest

from gatewright.core.digest import digest
from gatewright.core.errors import EvidenceError, InputError
from gatewright.core.result import SplitUse
from gatewright.core.text import as_text
from gatewright.core.trial import BASELINE
from gatewright.experiment.conditions.promotion import require_promotable
from gatewright.experiment.planning.plan import Plan
from gatewright.experiment.workspace import Workspace
from gatewright.store.records import DatabaseRecords, GitRecords, Records

_SAMPLED_QUESTIONS = 8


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
        self._frozen, self._records = require_promotable(plan), records_of(workspace)
        self._reason = plan.redactor.message((reason or "").strip()) or None
        questions = _questions(plan)
        # A use is named by a few of its split's questions, so that editing or growing it is no way out.
        self._sample = "-".join(nsmallest(_SAMPLED_QUESTIONS, questions))
        uses = [name.split("/") for name in self._records.names("uses")]
        self._taken = [
            use[1] for use in uses if len(use) == 4 and not questions.isdisjoint(use[2].split("-"))
        ]
        self._earlier: dict[str, int] = {}
        for arm, target in plan.arms.items():
            if arm != BASELINE:
                candidate = target.manifest["digest"][:20]
                count = self._earlier[candidate] = self._taken.count(candidate)
                if count and not self._reason:
                    raise self._refusal(f"{target.label} has had {count}")

    def record(self, run_id: str) -> SplitUse:
        details = {"run_id": run_id, "reason": self._reason}
        for candidate, count in self._earlier.items():
            if not self._records.claim(f"uses/{candidate}/{self._sample}/{count + 1}", details):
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


def _questions(plan: Plan) -> set[str]:
    """Short digests of the test split's inputs, apart from letter case and spacing."""
    cases = (plan.dataset[at] for at, split in enumerate(plan.dataset.splits) if split == "test")
    return {digest(as_text(case.input).casefold().split())[:10] for case in cases}
