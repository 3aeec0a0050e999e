"""A trace as spans, with the attributes that every destination gets: ours, and the GenAI conventions'."""

from msgspec import Struct

from gatewright.core.failure import Category
from gatewright.tracing.traces import Call, Trace

Value = str | bool | int | float
Attributes = dict[str, Value | None]
_INTERNAL, _CLIENT = 1, 3
# Where the conventions have a name of their own for a provider.
_PROVIDERS = {"azure": "azure.ai.openai", "bedrock": "aws.bedrock", "gemini": "gcp.gemini"}


class Span(Struct, array_like=True, gc=False):
    """As the outbox keeps it. Times are in nanoseconds since 1970. An attribute that is None is not sent."""

    trace_id: str
    span_id: str
    parent_id: str
    name: str
    kind: int
    start: int
    end: int
    error: str | None
    attributes: Attributes


def root_span(trace: Trace, *, content: bool) -> Span:
    run, trial = trace.run, trace.trial
    attributes: Attributes = {
        "gatewright.run_id": run.run_id,
        "gatewright.suite": run.suite,
        "gatewright.arm": run.arm,
        "gatewright.case_id": trial.case_id,
        "gatewright.repeat": trial.repeat,
        "gatewright.status": trial.status,
        "gatewright.carried_from": trial.carried_from,
        "error.type": trial.error_category,
    }
    error = _error(trial.error_category, trial.error, content)
    times = _nanoseconds(trace.start), _nanoseconds(trace.end)
    return Span(*trace.ids, "", f"{run.suite} {run.arm}", _INTERNAL, *times, error, attributes)


def call_span(trace: Trace, call: Call, *, content: bool) -> Span:
    attempt = call.attempt
    attributes: Attributes = {
        "gatewright.role": call.role,
        "gatewright.cost_usd": call.spent_usd,
        "gatewright.cost_source": attempt.cost_source,
        "gatewright.fallback_depth": attempt.fallback_depth or None,
        "gatewright.cached": attempt.cached or None,
        "error.type": attempt.error_category,
    }
    if model := attempt.model or attempt.served_model:
        attributes["gen_ai.operation.name"] = "chat"
        attributes["gen_ai.provider.name"] = _PROVIDERS.get(attempt.provider, attempt.provider)
        attributes["gen_ai.request.model"] = attempt.model
        attributes["gen_ai.response.model"] = attempt.served_model
    if (usage := attempt.usage) and not attempt.cached:
        attributes["gen_ai.usage.input_tokens"] = usage.input_tokens
        attributes["gen_ai.usage.output_tokens"] = usage.output_tokens
        attributes["gen_ai.usage.cache_read.input_tokens"] = usage.cache_read_tokens or None
        attributes["gen_ai.usage.cache_creation.input_tokens"] = usage.cache_write_tokens or None
    name = "judge" if call.role == "judge" else f"chat {model}" if model else attempt.provider
    error = _error(attempt.error_category, attempt.error, content)
    times = _nanoseconds(call.start), _nanoseconds(call.end)
    return Span(trace.ids.trace_id, call.span_id, trace.ids.span_id, name, _CLIENT, *times, error, attributes)


def _error(category: Category | None, message: str | None, content: bool) -> str | None:
    """A message may quote the input or the answer."""
    return (message or category) if content else category


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e6) * 1000
