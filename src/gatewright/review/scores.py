"""A decision as scores on the trace of its answer."""

from datetime import UTC, datetime

from gatewright.core.review import APPROVED, Item, Review
from gatewright.tracing import Score
from gatewright.tracing.ids import TRACE_BYTES, item_ids, stable_id
from gatewright.tracing.scores import DataType


def scores_of(item: Item, review: Review) -> list[Score]:
    """There are none for an answer whose app named no trace."""
    trace_id, observation_id = item_ids(item)
    values: dict[str, tuple[float | str | None, DataType]] = {
        "decision": (review.action.value, "CATEGORICAL"),
        APPROVED: (float(review.approves), "BOOLEAN"),
        "edit_distance": (None if review.edited is None else review.distance, "NUMERIC"),
        "reason": (review.reason, "CATEGORICAL"),
        "rubric": (review.rubric_score, "NUMERIC"),
        **{f"mark.{name}": (float(mark), "NUMERIC") for name, mark in review.marks.items()},
    }
    return [
        Score(
            stable_id(TRACE_BYTES, item.key, review.reviewer, name),
            f"human.{name}",
            value,
            kind,
            datetime.fromtimestamp(review.decided_at, UTC),
            trace_id,
            observation_id,
            comment=review.note if name == "decision" else None,
        )
        for name, (value, kind) in values.items()
        if trace_id and value is not None
    ]
