"""Evidence out: traces and scores for Langfuse and OTLP receivers, by way of the store's outbox."""

from gatewright.tracing.backlog import deliver
from gatewright.tracing.export import Export, Exporter
from gatewright.tracing.ids import trial_ids
from gatewright.tracing.scores import Score

__all__ = ["Export", "Exporter", "Score", "deliver", "trial_ids"]
