"""Records as rows. What comes here has been redacted."""

from typing import Any

from msgspec import Struct

from gatewright.core.basis import Basis
from gatewright.core.case import Case
from gatewright.core.digest import digest
from gatewright.core.result import ExitCode, Result, Verdict
from gatewright.core.text import json_line
from gatewright.core.trial import CANDIDATE, Trial
from gatewright.policy.ledger import cut_off_baseline

Row = dict[str, Any]


class Headline(Struct, kw_only=True):
    """What a list of runs says of one. `quality` and `cost_per_trial_usd` are the candidate's."""

    run_id: str
    suite: str
    started_at: str
    lane: str | None
    outcome: str
    verdict: Verdict | None
    exit_code: ExitCode
    candidate: str | None
    cases: int
    quality: float | None
    delta: float | None
    cost_per_trial_usd: float | None
    spent_usd: float | None
    git_sha: str | None
    evidence: Basis | None = None


def body(record: object) -> str:
    return json_line(record).decode()


def question_of(case_id: str, input: Any) -> str:
    return digest([case_id, input])


def result_columns(result: Result) -> Row:
    arm, change = result.arms.get(CANDIDATE), result.comparison and result.comparison.quality
    cost = arm.cost_usd / arm.planned if arm and arm.planned and arm.cost_usd is not None else None
    found_by: Row = {
        "suite": result.name,
        "started_at": result.started_at,
        "lane": result.lane,
        "outcome": str(result.outcome),
        "exit_code": int(result.exit_code),
    }
    headline = Headline(
        **found_by,
        run_id=result.run_id,
        verdict=result.verdict,
        candidate=arm.label if arm else None,
        cases=result.dataset.cases,
        quality=arm.quality if arm else None,
        delta=change.delta if change else None,
        cost_per_trial_usd=cost,
        spent_usd=result.spent_usd,
        git_sha=result.git_sha,
        evidence=result.evidence,
    )
    return found_by | {"headline": body(headline), "result": body(result)}


def case_row(run: int, position: int, question: str, case: Case) -> Row:
    return {"run": run, "position": position, "question": question, "body": body(case)}


def trial_row(run: int, position: int, trial: Trial, *, carried: bool = False) -> Row:
    return {
        "run": run,
        "position": position,
        "arm": trial.arm,
        "repeat": trial.repeat,
        "revision": 0 if carried else 1,
        "quality": None if cut_off_baseline(trial) else trial.quality,
        "accepted": None if trial.accepted is None else int(trial.accepted),
        "body": body(trial),
    }
