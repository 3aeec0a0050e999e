"""Today's tables. A change here needs a migration in `migrations/versions`, and a new `REVISION`.

Records are JSON text, which holds any character on either database. Columns are for finding them.
"""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, MetaData, String, Table, Text

REVISION = "0001"
metadata = MetaData()

runs = Table(
    "runs",
    metadata,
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
    # A run starts out as interrupted, which is what it stays if its process is killed.
    Column("result", Text, nullable=False),
)

cases = Table(
    "cases",
    metadata,
    Column("run", ForeignKey("runs.number"), primary_key=True),
    Column("position", Integer, primary_key=True),
    # A digest of the id and the input as they were before redaction.
    Column("question", String(64), nullable=False),
    Column("body", Text, nullable=False),
)

trials = Table(
    "trials",
    metadata,
    Column("run", ForeignKey("runs.number"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("arm", String(100), primary_key=True),
    Column("repeat", Integer, primary_key=True),
    # 0 as carried over by a resume, 1 as made or completed by this run. The highest counts.
    Column("revision", Integer, primary_key=True),
    Column("quality", Double),
    Column("accepted", Integer),
    Column("body", Text, nullable=False),
    # Finds the cases that failed or got worse without reading an answer.
    Index("ix_trials_scores", "run", "position", "arm", "repeat", "revision", "quality", "accepted"),
)

# Facts that must outlive a checkout, such as each use of a test split. A name is taken once.
records = Table(
    "records",
    metadata,
    Column("name", String(300), primary_key=True),
    Column("body", Text, nullable=False),
)

cached_answers = Table(
    "cached_answers",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("key", String(64), nullable=False, index=True),
    Column("stored_at", Double, nullable=False),
    Column("body", Text, nullable=False),
)

# What is to be exported, written with the evidence that it tells of. Only these rows change: see `outbox.py`.
outbox = Table(
    "outbox",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("destination", String(300), nullable=False),
    Column("run", ForeignKey("runs.number")),
    Column("kind", String(10), nullable=False),
    # The spans or scores in the body, and how many of them will never arrive.
    Column("count", Integer, nullable=False),
    Column("lost", Integer, nullable=False),
    Column("size", Integer, nullable=False),
    Column("state", String(10), nullable=False),
    Column("queued_at", Double, nullable=False),
    Column("tried_at", Double),
    # Whose it is, and until when nobody else may take it.
    Column("claim", String(32)),
    Column("due", Double),
    Column("error", Text),
    Column("body", Text, nullable=False),
    Index("ix_outbox_queue", "state", "destination", "run", "number"),
)

review_items = Table(
    "review_items",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("key", String(64), nullable=False, unique=True),
    Column("suite", Text, nullable=False),
    Column("source", String(10), nullable=False),
    # Digests: of the input, output and context, and of the person whom they are about.
    Column("answer", String(64), nullable=False),
    Column("subject", String(64), index=True),
    Column("state", String(10), nullable=False),
    Column("queued_at", Double, nullable=False),
    Column("pruned", Boolean, nullable=False),
    Column("body", Text, nullable=False),
    Index("ix_review_items_queue", "suite", "state", "number"),
)

reviews = Table(
    "reviews",
    metadata,
    Column("item", ForeignKey("review_items.number"), primary_key=True),
    Column("reviewer", String(100), primary_key=True),
    Column("decided_at", Double, nullable=False, index=True),
    Column("body", Text, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", String(100), primary_key=True),
    Column("hash", String(64), nullable=False, unique=True),
    Column("roles", String(100), nullable=False),
    Column("created_at", Double, nullable=False),
)

production_records = Table(
    "production_records",
    metadata,
    # A digest of the suite and the record's id. The row stays, so that a record counts once for good.
    Column("key", String(64), primary_key=True),
    Column("suite", Text, nullable=False),
    Column("subject", String(64), index=True),
    Column("at", Double, nullable=False),
    Column("version", Text, nullable=False),
    # Why it waits for the judge, while it does.
    Column("judge", String(10)),
    Column("figures", Text, nullable=False),
    # All that people or models wrote, as a review `Item`. Empty text once it is pruned.
    Column("content", Text, nullable=False),
    Index("ix_production_records_time", "suite", "at"),
    Index("ix_production_records_judge", "suite", "judge", "at"),
)

# The records' figures, summed by the minute and by the hour for each model, prompt and release.
production_tallies = Table(
    "production_tallies",
    metadata,
    Column("suite", Text, primary_key=True),
    Column("span", Integer, primary_key=True),
    Column("start", Double, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("figures", Text, nullable=False),
)

# The review items whose decisions are in the tallies.
tallied_items = Table("tallied_items", metadata, Column("key", String(64), primary_key=True))

# What the processes that monitor a suite share. Its row is also their lock.
monitors = Table(
    "monitors",
    metadata,
    Column("suite", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("suite", Text, nullable=False),
    # When the webhook may be tried next. None if nothing is left to send.
    Column("due", Double),
    Column("error", Text),
    Column("body", Text, nullable=False),
)
