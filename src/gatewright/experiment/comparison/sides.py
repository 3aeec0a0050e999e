"""One side of a comparison: a stored run's candidate, or a file of scores."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import file_digest
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import convert

from gatewright.core.answer import Effect
from gatewright.core.case import Case
from gatewright.core.digest import digest
from gatewright.core.failure import Category
from gatewright.core.result import Result
from gatewright.core.trial import CANDIDATE, Trial
from gatewright.datasets import load_scores
from gatewright.datasets.peers import load_peer_results
from gatewright.experiment.workspace import Workspace
from gatewright.policy import ArmPlan, Look, Rules
from gatewright.suite.environment import Environment

if TYPE_CHECKING:
    from gatewright.store import StoredRun

Found = tuple[Case | None, list[Trial]]


@dataclass(frozen=True)
class Side:
    """`find` gives each case (if more than its id is known) and its trials. `checks` scored them."""

    arm: ArmPlan
    ids: Collection[str]
    find: Callable[[Sequence[str]], Iterable[Found]]
    checks: str | None = None
    rules: Rules | None = None
    stray_effects: Collection[Effect] = ()
    look: Look | None = None
    load_run: Result | None = None


def side_of(name: str, arm: str, workspace: Workspace) -> Side:
    file, *choices = _file_and_choices(name)
    path = Path(file)
    if path.suffix or path.exists():
        return _score_file(path, choices, arm)
    return side_of_run(workspace.runs.get(name), arm)


def _file_and_choices(name: str) -> list[str]:
    """`FILE#CHOICE` picks a part of a file, whose own path may have a `#` too."""
    parts = name.split("#")
    length = next((end for end in range(len(parts), 1, -1) if isfile("#".join(parts[:end]))), 1)  # noqa: PTH113
    return ["#".join(parts[:length]), *parts[length:]]


def _score_file(path: Path, choices: list[str], arm: str) -> Side:
    results = load_peer_results(path, choices, Environment().redactor().text)
    rows = results.cases if results else load_scores(path, "#".join(choices) or None)

    def find(ids: Sequence[str]) -> Iterator[Found]:
        for case_id in ids:
            trials: list[Trial] = []
            for row in rows.get(case_id, ()):
                score = row.score
                passed = None if score is None else score == 1 if row.passed is None else row.passed
                trial = Trial(
                    case_id=case_id,
                    arm=arm,
                    repeat=len(trials),
                    scores={"score": score},
                    passed={"score": passed},
                    quality=score,
                    accepted=passed,
                    cost_usd=row.cost_usd,
                    latency_ms=row.latency_ms,
                    error=row.error,
                )
                if row.error:
                    trial.status, trial.error_category, trial.external = "error", Category.NOT_RECORDED, True
                trials.append(trial)
            yield None, trials

    with path.open("rb") as file:
        plan = ArmPlan(
            "#".join([path.name, *choices]), digest([file_digest(file, "sha256").hexdigest(), choices])
        )
    return Side(plan, rows, find, results.scored_by if results else None)


def side_of_run(run: "StoredRun", arm: str) -> Side:
    from gatewright.store.runs import TRIALS_AT_ONCE

    result = run.result
    run.require_finished()
    own = run.candidate_arm
    positions = run.case_ids

    planned = sum(each.planned for each in result.distinct_arms.values())
    step = max(1, TRIALS_AT_ONCE * len(positions) // max(1, planned))

    def find(ids: Sequence[str]) -> Iterator[Found]:
        for start in range(0, len(ids), step):
            batch = ids[start : start + step]
            stored = run.cases_at([positions[case_id] for case_id in batch if case_id in positions], own)
            found = {case.id: (case, trials) for case, trials in stored}
            for case_id in batch:
                case, trials = found.get(case_id, (None, []))
                for trial in trials:
                    trial.arm = arm
                yield case, trials

    candidate = result.arms[CANDIDATE]
    label = f"{candidate.label} in run {result.run_id}"
    plan = replace(run.arm_plans[own], label=label, evidence=run.saved_basis(own))
    rules = convert(run.manifest["rules"], Rules)
    return Side(
        plan,
        positions,
        find,
        run.manifest["parts"]["checks"],
        rules,
        candidate.stray_effects,
        run.last_look,
        load_run=result if result.load else None,
    )
