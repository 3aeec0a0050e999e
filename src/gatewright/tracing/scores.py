"""Langfuse's scores. One that is sent again replaces itself, since its id, name and timestamp are fixed."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from gatewright.tracing.ids import TRACE_BYTES, stable_id
from gatewright.tracing.traces import Trace

DataType = Literal["NUMERIC", "BOOLEAN", "CATEGORICAL"]


class Score(Struct, rename="camel", omit_defaults=True, gc=False):
    """Of an observation in a trace, or of an experiment. `id` is its idempotency key; a boolean is 1 or 0."""

    id: str
    name: str
    value: float | str
    data_type: DataType
    timestamp: datetime
    trace_id: str | None = None
    observation_id: str | None = None
    dataset_run_id: str | None = None
    comment: str | None = None


def trial_scores(trace: Trace, *, content: bool) -> list[Score]:
    """A missing score is left out: it is no zero."""
    trial, at = trace.trial, datetime.fromtimestamp(trace.end, UTC)
    notes = trial.notes if content and trial.notes else {}

    def score(key: str, name: str, value: float, kind: DataType, comment: str | None = None) -> Score:
        id_ = stable_id(TRACE_BYTES, trace.ids.trace_id, key)
        return Score(id_, name, float(value), kind, at, *trace.ids, comment=comment or None)

    scores = [
        score(f"check {name}", trace.checks[name], value, "NUMERIC", notes.get(name))
        for name, value in trial.scores.items()
        if value is not None
    ]
    if trial.quality is not None:
        scores.append(score("quality", "quality", trial.quality, "NUMERIC"))
    if trial.accepted is not None:
        scores.append(score("accepted", "accepted", trial.accepted, "BOOLEAN"))
    return scores


def experiment_score(experiment_id: str, name: str, value: float) -> Score:
    id_ = stable_id(TRACE_BYTES, experiment_id, name)
    return Score(id_, name, value, "NUMERIC", datetime.now(UTC), dataset_run_id=experiment_id)
