"""The attributes that make a trace an item of a Langfuse experiment, as its own SDK writes them."""

from functools import lru_cache
from typing import Any

from gatewright.core.answer import Usage
from gatewright.core.text import json_line, shortened
from gatewright.tracing.ids import SPAN_BYTES, stable_id
from gatewright.tracing.spans import Attributes, Span, call_span, root_span
from gatewright.tracing.traces import ArmRun, Call, Trace

EXPERIMENT_ID = "langfuse.experiment.id"
# Langfuse keeps this environment out of a project's production figures.
_ENVIRONMENT = "sdk-experiment"
# A case's metadata is on each of its spans.
MAX_METADATA_CHARS = 10_000


@lru_cache(maxsize=64)
def experiment_id(run_id: str, arm: str) -> str:
    return stable_id(SPAN_BYTES, run_id, arm)


def experiment_spans(trace: Trace, *, content: bool) -> list[Span]:
    """The root comes first."""
    run, origin = trace.run, trace.run.origin
    metadata = _json(trace.case.metadata) if content and trace.case.metadata else None
    shared: Attributes = {
        "langfuse.environment": _ENVIRONMENT,
        EXPERIMENT_ID: experiment_id(run.run_id, run.arm),
        "langfuse.experiment.name": _experiment_name(run),
        "langfuse.experiment.dataset.id": origin.dataset_id if origin else None,
        "langfuse.experiment.item.id": origin.item_id(trace.case.id) if origin else trace.case.id,
        "langfuse.experiment.item.root_observation_id": trace.ids.span_id,
        "langfuse.experiment.item.metadata": metadata and shortened(metadata, MAX_METADATA_CHARS),
    }
    root = root_span(trace, content=content)
    root.attributes |= shared
    root.attributes |= {
        "langfuse.observation.type": "span",
        "langfuse.internal.is_app_root": True,
        "langfuse.experiment.item.version": origin.version if origin else None,
    }
    described = {"experiment_name": run.suite, "experiment_run_name": _experiment_name(run)}
    if origin:
        described |= {"dataset_id": origin.dataset_id, "dataset_item_id": origin.item_id(trace.case.id)}
    if metadata and len(metadata) <= MAX_METADATA_CHARS:
        described = trace.case.metadata | described
    for key, value in described.items():
        root.attributes[f"langfuse.observation.metadata.{key}"] = _json(value)
    if content:
        root.attributes["langfuse.experiment.item.expected_output"] = trace.content.expected
        _add_exchange(root, trace.content.input, trace.content.output)
    spans = [root, *(_generation(trace, call, shared, content) for call in trace.calls)]
    for span in spans:
        if span.error:
            span.attributes["langfuse.observation.level"] = "ERROR"
            span.attributes["langfuse.observation.status_message"] = span.error
    return spans


def _generation(trace: Trace, call: Call, shared: Attributes, content: bool) -> Span:
    span, attempt, (prompt, params) = call_span(trace, call, content=content), call.attempt, call.setup
    attributes = span.attributes
    attributes |= shared
    attributes["langfuse.observation.type"] = "generation"
    attributes["langfuse.observation.model.name"] = attempt.served_model or attempt.model
    if attempt.usage and not attempt.cached:
        attributes["langfuse.observation.usage_details"] = _json(_usage_details(attempt.usage))
    if call.spent_usd is not None:
        attributes["langfuse.observation.cost_details"] = _json({"total": call.spent_usd})
    if prompt:
        attributes["langfuse.observation.prompt.name"] = prompt["name"]
        attributes["langfuse.observation.prompt.version"] = prompt["version"]
    if params and content:
        attributes["langfuse.observation.model.parameters"] = shortened(_json(params), MAX_METADATA_CHARS)
    if content:
        _add_exchange(span, *call.exchange)
    return span


def _add_exchange(span: Span, input: str | None, output: str | None) -> None:
    span.attributes["langfuse.observation.input"] = input
    span.attributes["langfuse.observation.output"] = output


def _usage_details(usage: Usage) -> dict[str, int]:
    """Langfuse adds these up, so no token may be in two of them."""
    cached = {"input_cache_read": usage.cache_read_tokens, "input_cache_creation": usage.cache_write_tokens}
    plain = {"input": max(0, usage.input_tokens - sum(cached.values())), "output": usage.output_tokens}
    return plain | {key: count for key, count in cached.items() if count}


def _experiment_name(run: ArmRun) -> str:
    return f"{run.suite} {run.arm} {run.run_id}"


def _json(value: Any) -> str:
    return json_line(value).decode()
