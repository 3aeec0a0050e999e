"""A trial laid out in time, in no destination's words. All text in here has been redacted."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import time
from typing import Any, Literal, NamedTuple

from gatewright.core.case import Case
from gatewright.core.redaction import Redactor
from gatewright.core.trial import Attempt, Trial
from gatewright.datasets.dataset import Origin
from gatewright.targets import Target
from gatewright.tracing.exchanges import Exchange, excerpt, exchanges_of, said
from gatewright.tracing.ids import SPAN_BYTES, TrialIds, stable_id, trial_ids


class Setup(NamedTuple):
    """How a target, or one of its fallbacks, asks its model. `prompt` is a managed one's name and version."""

    prompt: dict[str, Any] | None = None
    params: dict[str, Any] | None = None


@dataclass(frozen=True)
class ArmRun:
    """One arm of one run. `setups` go by fallback depth, and `began` is in seconds since 1970."""

    run_id: str
    suite: str
    arm: str
    began: float
    origin: Origin | None
    target: Target
    setups: Sequence[Setup]


class Content(NamedTuple):
    input: str | None = None
    output: str | None = None
    expected: str | None = None


@dataclass(slots=True)
class Call:
    """A judge's call has an empty `exchange`: the store keeps only its verdict."""

    span_id: str
    role: Literal["target", "judge"]
    attempt: Attempt
    setup: Setup
    start: float
    end: float
    exchange: Exchange

    @property
    def spent_usd(self) -> float | None:
        """A cached answer was paid for by the run that made it, and receivers add costs up."""
        return 0.0 if self.attempt.cached else self.attempt.cost_usd


@dataclass(slots=True)
class Trace:
    """`checks` gives the redacted form of each check's name, which the store keeps as it is."""

    run: ArmRun
    ids: TrialIds
    case: Case
    trial: Trial
    checks: dict[str, str]
    content: Content
    calls: list[Call]
    start: float
    end: float


def trace_of(run: ArmRun, case: Case, trial: Trial, redactor: Redactor) -> Trace:
    """`case` and `trial` are as the store keeps them."""
    ids, now = trial_ids(run.run_id, trial.case_id, trial.arm, trial.repeat), time()
    calls = [
        *_calls(ids, "target", trial.attempts, run.setups, now),
        *_calls(ids, "judge", trial.judge_attempts, (), now),
    ]
    if trial.carried_from:  # the earlier run has told of its own calls, whose cost must not count twice
        calls = [call for call in calls if (call.attempt.started_at or 0) >= run.began]
    if own := [call for call in calls if call.role == "target"]:
        for call, exchange in zip(own, exchanges_of(run.target, case.input, trial, redactor), strict=True):
            call.exchange = exchange
    return Trace(
        run,
        ids,
        case,
        trial,
        {name: redactor.text(name) for name in trial.scores},
        Content(excerpt(case.input), excerpt(said(trial.output, trial.tool_calls)), excerpt(case.expected)),
        calls,
        start=min((call.start for call in calls), default=now),
        end=max((call.end for call in calls), default=now),
    )


def _calls(
    ids: TrialIds,
    role: Literal["target", "judge"],
    attempts: Sequence[Attempt],
    setups: Sequence[Setup],
    now: float,
) -> list[Call]:
    calls = []
    for number, attempt in enumerate(attempts, 1):
        seconds, depth = (attempt.latency_ms or 0) / 1000, attempt.fallback_depth
        start = attempt.started_at or now - seconds
        span_id = stable_id(SPAN_BYTES, ids.trace_id, role, number)
        setup = setups[depth] if depth < len(setups) else Setup()
        calls.append(Call(span_id, role, attempt, setup, start, start + seconds, Exchange()))
    return calls
