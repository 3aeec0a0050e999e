"""Any OpenTelemetry receiver, over HTTP. OTLP has no scores, so they are attributes of the root span."""

from yarl import URL

from gatewright.core.errors import InputError
from gatewright.core.extras import require_extra
from gatewright.store.outbox import Batch
from gatewright.store.rows import Row
from gatewright.suite.environment import Environment
from gatewright.targets.transport import conceal_credentials, parse_url
from gatewright.tracing import otel_variables, wire
from gatewright.tracing.client import exchange, not_a_receiver
from gatewright.tracing.destination import Destination, Receipt, spans_in
from gatewright.tracing.settings import OtlpSettings
from gatewright.tracing.spans import call_span, root_span
from gatewright.tracing.traces import Trace

_PROTOBUF = "http/protobuf"
_PROTOCOLS = {
    _PROTOBUF: ("application/x-protobuf", wire.as_protobuf, wire.loss_in_protobuf),
    "http/json": ("application/json", wire.as_json, wire.loss_in_json),
}


class Otlp(Destination):
    name = "otlp"
    settings_type = OtlpSettings

    def __init__(self, environment: Environment, where: str) -> None:
        self._url = _endpoint(environment, where)
        self.address = f"{self.name} {str(self._url.with_user(None).with_query(None))[:250]}"
        media_type, self._encode, self._loss_in = _PROTOCOLS[_protocol(where)]
        self._headers = otel_variables.headers(environment, where) | {"Content-Type": media_type}
        self._resource = otel_variables.resource(environment, where)

    def trial_rows(self, run: int, trace: Trace, *, content: bool) -> list[Row]:
        root, trial = root_span(trace, content=content), trace.trial
        root.attributes |= {"gatewright.quality": trial.quality, "gatewright.accepted": trial.accepted}
        for name, score in trial.scores.items():
            root.attributes[f"gatewright.score.{trace.checks[name]}"] = (
                None if score is None else float(score)
            )
        if content:
            input, output, expected = trace.content
            root.attributes |= {"input.value": input, "output.value": output, "gatewright.expected": expected}
            for name, note in (trial.notes or {}).items():
                root.attributes[f"gatewright.note.{trace.checks[name]}"] = note
        spans = [root]
        for call in trace.calls:
            spans.append(span := call_span(trace, call, content=content))
            if content:
                span.attributes |= {"input.value": call.exchange.input, "output.value": call.exchange.output}
        return [self.row(run, "spans", spans)]

    async def send(self, batch: Batch) -> Receipt:
        reply = await exchange(self._url, self._headers, self._encode(spans_in(batch.items), self._resource))
        try:
            # Some receivers answer protobuf in JSON.
            loss = wire.loss_in_json(reply) if reply.startswith(b"{") else self._loss_in(reply)
        except ValueError:
            raise not_a_receiver() from None
        return Receipt(loss.rejected_spans, loss.error_message)


def _endpoint(environment: Environment, where: str) -> URL:
    name, text = otel_variables.exporter_variable("ENDPOINT")
    fix = "Set it to the receiver's OTLP/HTTP address, such as http://localhost:4318."
    if not text and environment.offline:
        return URL("http://unset.invalid")
    if not text:
        raise InputError(where, f"the environment variable {name} is not set", fix)
    try:
        url = parse_url(text, where)
    except InputError:  # its message would quote a login
        raise InputError(where, f"{name} is not a URL", fix) from None
    conceal_credentials(url, environment)
    return url if "TRACES" in name else url.with_path(f"{url.path.rstrip('/')}/v1/traces", keep_query=True)


def _protocol(where: str) -> str:
    name, protocol = otel_variables.exporter_variable("PROTOCOL")
    if (protocol := protocol or _PROTOBUF) not in _PROTOCOLS:
        fix = "Set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL to http/protobuf or http/json, and use the HTTP port."
        raise InputError(where, f"{name} is {protocol!r}, and traces are sent over HTTP", fix)
    if protocol == _PROTOBUF:
        for module in ("opentelemetry", "opentelemetry.proto"):
            require_extra(module, "otel", where)
    return protocol
