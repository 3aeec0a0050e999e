"""A trial laid out in time, in no destination's words. All text in here has been redacted."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import time
from typing import Any, Literal, NamedTuple

from gatewright.core.case import Case
from gatewright.core.redaction import Redactor
from gatewright.core.text import as_text, shortened
from gatewright.core.trial import Attempt, Trial
from gatewright.datasets.dataset import Origin
from gatewright.tracing.ids import SPAN_BYTES, TrialIds, stable_id, trial_ids

# Keeps a trial within Langfuse's 5 MB for a request, however its text is escaped.
MAX_CONTENT_CHARS = 100_000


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
    setups: Sequence[Setup]


class Content(NamedTuple):
    input: str | None = None
    output: str | None = None
    expected: str | None = None


@dataclass(slots=True)
class Call:
    """`last` marks the attempt that the trial's answer came from."""

    span_id: str
    role: Literal["target", "judge"]
    attempt: Attempt
    setup: Setup
    start: float
    end: float
    last: bool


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
    return Trace(
        run,
        ids,
        case,
        trial,
        {name: redactor.text(name) for name in trial.scores},
        Content(_text(case.input), _text(trial.output), _text(case.expected)),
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
        last = role == "target" and number == len(attempts)
        calls.append(Call(span_id, role, attempt, setup, start, start + seconds, last))
    return calls


def _text(value: Any) -> str | None:
    return None if value is None else shortened(as_text(value), MAX_CONTENT_CHARS)
