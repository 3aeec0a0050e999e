"""OTLP's two encodings of spans, and of the receiver's reply."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct, json

from gatewright import __version__
from gatewright.tracing.spans import Span, Value

_STATUS_ERROR = 2
_SCOPE = {"name": "gatewright", "version": __version__}
_JSON_FIELDS = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
_PROTOBUF_FIELDS = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value"}


class Loss(Struct, rename="camel"):
    rejected_spans: int = 0
    error_message: str = ""


class _JsonReply(Struct, rename="camel"):
    partial_success: Loss | None = None


def as_json(spans: Iterable[Span], resource: Mapping[str, str]) -> bytes:
    scope = {"scope": _SCOPE, "spans": list(map(_json_span, spans))}
    group = {"resource": {"attributes": _json_attributes(resource)}, "scopeSpans": [scope]}
    return json.encode({"resourceSpans": [group]})


def loss_in_json(reply: bytes) -> Loss:
    """Raises `ValueError` on what is no OTLP reply."""
    return json.decode(reply or b"{}", type=_JsonReply, strict=False).partial_success or Loss()


def as_protobuf(spans: Iterable[Span], resource: Mapping[str, str]) -> bytes:
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    request = ExportTraceServiceRequest()
    group = request.resource_spans.add()
    _add_attributes(group.resource, resource)
    scope = group.scope_spans.add(scope=_SCOPE)
    for span in spans:
        added = scope.spans.add(
            trace_id=bytes.fromhex(span.trace_id),
            span_id=bytes.fromhex(span.span_id),
            parent_span_id=bytes.fromhex(span.parent_id),
            name=span.name,
            kind=span.kind,
            start_time_unix_nano=span.start,
            end_time_unix_nano=span.end,
            status=_status(span),
        )
        _add_attributes(added, span.attributes)
    return request.SerializeToString()


def loss_in_protobuf(reply: bytes) -> Loss:
    """Raises `ValueError` on what is no OTLP reply."""
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    try:
        loss = ExportTraceServiceResponse.FromString(reply).partial_success
    except DecodeError as error:
        raise ValueError(error) from None
    return Loss(loss.rejected_spans, loss.error_message)


def _json_span(span: Span) -> dict[str, Any]:
    return {
        "traceId": span.trace_id,
        "spanId": span.span_id,
        "parentSpanId": span.parent_id,
        "name": span.name,
        "kind": span.kind,
        "startTimeUnixNano": str(span.start),
        "endTimeUnixNano": str(span.end),
        "status": _status(span),
        "attributes": _json_attributes(span.attributes),
    }


def _json_attributes(attributes: Mapping[str, Value | None]) -> list[dict[str, Any]]:
    return [
        {"key": key, "value": {_JSON_FIELDS[type(value)]: str(value) if type(value) is int else value}}
        for key, value in attributes.items()
        if value is not None
    ]


def _add_attributes(owner: Any, attributes: Mapping[str, Value | None]) -> None:
    for key, value in attributes.items():
        if value is not None:
            setattr(owner.attributes.add(key=key).value, _PROTOBUF_FIELDS[type(value)], value)


def _status(span: Span) -> dict[str, Any]:
    return {"code": _STATUS_ERROR, "message": span.error} if span.error else {}
