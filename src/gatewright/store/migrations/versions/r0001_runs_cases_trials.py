"""Runs, their cases and trials, lasting records, cached answers, and the outbox."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, ForeignKey, Integer, String, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        Column("number", Integer, primary_key=True),
        Column("id", String(40), nullable=False, unique=True),
        Column("fingerprint", String(64), nullable=False, index=True),
        Column("suite", Text, nullable=False, index=True),
        Column("exit_code", Integer, nullable=False),
        Column("started_at", String(40), nullable=False, index=True),
        Column("lane", String(20), index=True),
        Column("outcome", String(30), nullable=False, index=True),
        Column("headline", Text, nullable=False),
        Column("manifest", Text, nullable=False),
        Column("result", Text, nullable=False),
    )
    op.create_table(
        "cases",
        Column("run", Integer, ForeignKey("runs.number"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("question", String(64), nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "trials",
        Column("run", Integer, ForeignKey("runs.number"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("arm", String(100), primary_key=True),
        Column("repeat", Integer, primary_key=True),
        Column("revision", Integer, primary_key=True),
        Column("quality", Double),
        Column("accepted", Integer),
        Column("body", Text, nullable=False),
    )
    op.create_index(
        "ix_trials_scores", "trials", ["run", "position", "arm", "repeat", "revision", "quality", "accepted"]
    )
    op.create_table(
        "records",
        Column("name", String(300), primary_key=True),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "cached_answers",
        Column("number", Integer, primary_key=True),
        Column("key", String(64), nullable=False, index=True),
        Column("stored_at", Double, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "outbox",
        Column("number", Integer, primary_key=True),
        Column("destination", String(300), nullable=False),
        Column("run", Integer, ForeignKey("runs.number")),
        Column("kind", String(10), nullable=False),
        Column("count", Integer, nullable=False),
        Column("lost", Integer, nullable=False),
        Column("size", Integer, nullable=False),
        Column("state", String(10), nullable=False),
        Column("queued_at", Double, nullable=False),
        Column("tried_at", Double),
        Column("claim", String(32)),
        Column("due", Double),
        Column("error", Text),
        Column("body", Text, nullable=False),
    )
    op.create_index("ix_outbox_queue", "outbox", ["state", "destination", "run", "number"])
    op.create_table(
        "review_items",
        Column("number", Integer, primary_key=True),
        Column("key", String(64), nullable=False, unique=True),
        Column("suite", Text, nullable=False),
        Column("source", String(10), nullable=False),
        Column("answer", String(64), nullable=False),
        Column("subject", String(64), index=True),
        Column("state", String(10), nullable=False),
        Column("queued_at", Double, nullable=False),
        Column("pruned", Boolean, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_index("ix_review_items_queue", "review_items", ["suite", "state", "number"])
    op.create_table(
        "reviews",
        Column("item", Integer, ForeignKey("review_items.number"), primary_key=True),
        Column("reviewer", String(100), primary_key=True),
        Column("decided_at", Double, nullable=False, index=True),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "tokens",
        Column("name", String(100), primary_key=True),
        Column("hash", String(64), nullable=False, unique=True),
        Column("roles", String(100), nullable=False),
        Column("created_at", Double, nullable=False),
    )
    op.create_table(
        "production_records",
        Column("key", String(64), primary_key=True),
        Column("suite", Text, nullable=False),
        Column("subject", String(64), index=True),
        Column("at", Double, nullable=False),
        Column("version", Text, nullable=False),
        Column("judge", String(10)),
        Column("figures", Text, nullable=False),
        Column("content", Text, nullable=False),
    )
    op.create_index("ix_production_records_time", "production_records", ["suite", "at"])
    op.create_index("ix_production_records_judge", "production_records", ["suite", "judge", "at"])
    op.create_table(
        "production_tallies",
        Column("suite", Text, primary_key=True),
        Column("span", Integer, primary_key=True),
        Column("start", Double, primary_key=True),
        Column("version", Text, primary_key=True),
        Column("figures", Text, nullable=False),
    )
    op.create_table("tallied_items", Column("key", String(64), primary_key=True))
    op.create_table(
        "monitors",
        Column("suite", Text, primary_key=True),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "alerts",
        Column("number", Integer, primary_key=True),
        Column("suite", Text, nullable=False),
        Column("due", Double),
        Column("error", Text),
        Column("body", Text, nullable=False),
    )
