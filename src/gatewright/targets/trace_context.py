"""Makes a trial's span the parent of the OpenTelemetry spans that code in this process starts."""

import sys
from contextlib import AbstractContextManager, nullcontext


def inside_trace(traceparent: str | None) -> AbstractContextManager[object]:
    """Imports nothing: code that makes spans has imported the API already."""
    trace = sys.modules.get("opentelemetry.trace") if traceparent else None
    # An app's thread may be halfway through that import.
    if not (traceparent and trace and hasattr(trace, "use_span")):
        return nullcontext()
    trace_id, span_id, flags = (int(part, 16) for part in traceparent.split("-")[1:])
    parent = trace.SpanContext(trace_id, span_id, is_remote=True, trace_flags=trace.TraceFlags(flags))
    entered: AbstractContextManager[object] = trace.use_span(trace.NonRecordingSpan(parent))
    return entered
