"""A fake Langfuse on a loopback socket. test_langfuse_fake.py checks it with the official SDK."""

import asyncio
import json
import math
import re
import time
from base64 import b64decode, b64encode, urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote
from uuid import uuid4

import pytest
from aiohttp import web

from tests.support.server import Server

PUBLIC_KEY, SECRET_KEY, PROJECT_ID = "pk-lf-fake-public", "sk-lf-fake-secret", "fake-project"
MAX_BODY_BYTES, MAX_SCORES_BYTES, MAX_PAGE = 5_000_000, 1_000_000, 100
_API = "/api/public"
_OBSERVATION_FIELDS = {
    "core": "id traceId startTime endTime projectId parentObservationId type",
    "basic": "name level statusMessage version environment userId sessionId isRootObservation",
    "io": "input output",
    "metadata": "metadata",
    "model": "model",
    "usage": "usageDetails costDetails totalCost",
    "prompt": "promptId promptName promptVersion",
    "trace_context": "tags release traceName",
}


class Refusal(Exception):
    """A status and a message."""


@dataclass
class Span:
    """Ids are in hex, times in nanoseconds, and attributes plain values. `raw` is its OTLP JSON."""

    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    start: int
    end: int
    attributes: dict
    resource: dict
    raw: dict
    arrived: float


@dataclass
class Fault:
    """Strikes `times` requests (None: all) whose path holds `path`, once `skip` of them have passed."""

    kind: str
    path: str = ""
    times: int | None = 1
    skip: int = 0
    status: int = 0
    retry_after: float | None = None
    count: int = 0

    def strikes(self, path):
        if self.path not in path or self.times == 0:
            return False
        self.skip -= 1
        if self.skip < 0 and self.times:
            self.times -= 1
        return self.skip < 0


class FakeLangfuse:
    """Holds `spans`, `scores`, `datasets`, `items(name)` and `prompts`; `seen` has the raw requests.

    Spans cannot be read back for `delay` seconds. `clock_offset` is how far its clock is from ours.
    """

    def __init__(self):
        self.spans, self.datasets, self.prompts, self.faults = [], {}, {}, []
        self.observations = []
        self.delay, self.clock_offset = 0, timedelta()
        self.before_request = lambda seen: None
        self._scores, self._item_versions, self._last_write = {}, [], datetime.min.replace(tzinfo=UTC)
        self._server = Server(self._handle)
        self.url, self.seen, self.close = self._server.url, self._server.seen, self._server.close
        self.env = {
            "LANGFUSE_BASE_URL": self.url,
            "LANGFUSE_PUBLIC_KEY": PUBLIC_KEY,
            "LANGFUSE_SECRET_KEY": SECRET_KEY,
        }

    # Faults. Each takes `path`, `times` and `skip`.

    def down(self, times=None, **which):
        """Drops connections, storing nothing. For a refused connection, use the `closed_url` fixture."""
        self.faults.append(Fault("down", times=times, **which))

    def fail(self, status, retry_after=None, **which):
        self.faults.append(Fault("status", status=status, retry_after=retry_after, **which))

    def lose_reply(self, status=0, **which):
        """Stores the request, then drops the connection or, as a gateway would, answers `status`."""
        self.faults.append(Fault("lost", status=status, **which))

    def hang(self, **which):
        self.faults.append(Fault("hang", **which))

    def reject(self, count=1, **which):
        """Takes all but the last `count` spans or scores of a request."""
        self.faults.append(Fault("reject", count=count, **which))

    def heal(self):
        self.faults.clear()

    # What it holds.

    @property
    def scores(self):
        return list(self._scores.values())

    def forget_exports(self):
        self.spans, self._scores = [], {}

    def requests(self, method, path):
        return [seen for seen in self.seen if seen.raw.method == method and path in seen.raw.path]

    def items(self, name, version=None):
        """As they were at `version`, newest first, archived ones too."""
        latest = {
            item["id"]: item
            for item in self._item_versions
            if item["datasetName"] == name and (version is None or _moment(item["version"]) <= version)
        }
        return list(reversed(latest.values()))

    def add_dataset(self, name, items=(), **fields):
        now = self._stamp()
        new = {"id": uuid4().hex, "name": name, "projectId": PROJECT_ID, "metadata": None, "createdAt": now}
        dataset = self.datasets.setdefault(name, new)
        dataset |= fields | {"updatedAt": now}
        for item in items:
            self.add_item(name, **item)
        return dataset

    def add_item(self, datasetName, **fields):
        """Upserts on `id`. A field that is absent or null keeps its value, the harsher of two readings."""
        dataset, now = self._dataset(datasetName), self._stamp()
        id_ = fields.get("id") or uuid4().hex
        old = next((item for item in reversed(self._item_versions) if item["id"] == id_), None)
        if len(id_) > 255:
            raise Refusal(400, "The id is too long")
        if old and old["datasetId"] != dataset["id"]:
            raise Refusal(409, f"Dataset item id {id_} already exists in another dataset")
        blank = dict.fromkeys(("input", "expectedOutput", "metadata", "sourceTraceId", "sourceObservationId"))
        item = old or blank | {"status": "ACTIVE", "createdAt": now, "mediaReferences": []}
        item = item | {key: value for key, value in fields.items() if value is not None}
        item |= {"id": id_, "datasetId": dataset["id"], "datasetName": datasetName}
        self._item_versions.append(item := item | {"updatedAt": now, "version": now})
        return item

    def add_observation(self, seconds=1, **fields):
        """A trace's root, which ended just now."""
        end = self._now()
        ids = {"id": uuid4().hex[:16], "traceId": uuid4().hex, "projectId": PROJECT_ID}
        times = {"startTime": _stamp(end - timedelta(seconds=seconds)), "endTime": _stamp(end)}
        usual = {"type": "SPAN", "environment": "default", "level": "DEFAULT", "isRootObservation": True}
        self.observations.append(ids | times | usual | fields)
        return self.observations[-1]

    def add_prompt(self, name, prompt, labels=(), **fields):
        """The next version, to which the labels move."""
        versions, labels = self.prompts.setdefault(name, []), [*labels, "latest"]
        for older in versions:
            older["labels"] = [label for label in older["labels"] if label not in labels]
        kind = "text" if isinstance(prompt, str) else "chat"
        given = {key: value for key, value in fields.items() if value is not None}
        own = {"name": name, "prompt": prompt, "labels": labels, "version": len(versions) + 1}
        versions.append({"type": kind, "config": {}, "tags": []} | given | own)
        return versions[-1]

    # HTTP.

    async def _handle(self, seen):
        self.before_request(seen)
        fault = next((each for each in self.faults if each.strikes(seen.raw.path)), Fault("none"))
        if fault.kind == "hang":
            await asyncio.Event().wait()
        reply = None if fault.kind in ("down", "status") else self._answer(seen, fault.count)
        if fault.status:
            wait = {} if fault.retry_after is None else {"Retry-After": str(fault.retry_after)}
            return web.json_response({"message": "injected"}, status=fault.status, headers=wait)
        if fault.kind in ("down", "lost"):
            seen.raw.transport.abort()
            return web.Response()
        return reply

    def _answer(self, seen, rejected):
        try:
            token = b64encode(f"{PUBLIC_KEY}:{SECRET_KEY}".encode()).decode()
            if seen.headers.get("Authorization") != f"Basic {token}":
                raise Refusal(401, "Invalid credentials. Confirm that you've configured the correct host.")
            if len(seen.body) > MAX_BODY_BYTES:
                raise Refusal(413, "Body exceeded the size limit")
            reply = self._route(seen, rejected)
            reply = reply if isinstance(reply, web.Response) else web.json_response(reply)
            if len(reply.body) > MAX_BODY_BYTES:
                raise Refusal(413, "The response exceeded the size limit")
        except Refusal as refusal:
            reply = web.json_response({"message": refusal.args[1]}, status=refusal.args[0])
        reply.headers["Date"] = f"{self._now():%a, %d %b %Y %H:%M:%S} GMT"
        return reply

    def _route(self, seen, rejected):
        query, organization = seen.raw.query, {"id": "fake-organization", "name": "Fake"}
        project = {"id": PROJECT_ID, "name": "Fake", "organization": organization, "metadata": {}}
        routes = {
            "GET /projects": lambda: {"data": [project]},
            "POST /v2/datasets": lambda: self.add_dataset(**seen.json),
            "GET /v2/datasets/([^/]+)": self._dataset,
            "POST /dataset-items": lambda: self.add_item(**seen.json),
            "GET /dataset-items": lambda: self._item_page(query),
            "POST /v2/prompts": lambda: self.add_prompt(**seen.json),
            "GET /v2/prompts/([^/]+)": lambda name: self._prompt(name, query),
            "POST /otel/v1/traces": lambda: self._take_spans(seen, rejected),
            "POST /scores": lambda: self._take_scores(seen, rejected),
            "GET /v2/observations": lambda: self._observation_page(query),
            "GET /experiment-items": lambda: self._experiment_page(query),
        }
        for route, answer in routes.items():
            pattern = route.replace(" ", f" {_API}")
            if found := re.fullmatch(pattern, f"{seen.raw.method} {seen.raw.rel_url.raw_path}"):
                return answer(*map(unquote, found.groups()))
        raise Refusal(404, "No such route")

    def _dataset(self, name):
        if name not in self.datasets:
            raise Refusal(404, "Dataset not found")
        return self.datasets[name]

    def _item_page(self, query):
        version = _moment(query["version"]) if "version" in query else None
        items = self.items(self._dataset(query.get("datasetName"))["name"], version)
        page, limit = int(query.get("page", 1)), _limit(query)
        totals = {"totalItems": len(items), "totalPages": math.ceil(len(items) / limit)}
        return {"data": items[(page - 1) * limit :][:limit], "meta": {"page": page, "limit": limit} | totals}

    def _prompt(self, name, query):
        if "version" in query and "label" in query:
            raise Refusal(400, "Cannot specify both version and label")
        label = None if "version" in query else query.get("label", "production")
        for prompt in self.prompts.get(name, ()):
            if label in prompt["labels"] or str(prompt["version"]) == query.get("version"):
                return prompt
        raise Refusal(404, f"Prompt not found: '{name}'")

    def _take_spans(self, seen, rejected):
        body, kind = seen.body, seen.raw.content_type  # aiohttp has undone any gzip
        if kind not in ("application/json", "application/x-protobuf"):
            raise Refusal(400, "Invalid content type")
        spans = list(_spans_in(json.loads(body) if kind == "application/json" else _from_protobuf(body)))
        rejected = min(rejected, len(spans))
        self.spans += spans[: len(spans) - rejected]
        loss = {"rejectedSpans": str(rejected), "errorMessage": "injected"}
        return {"partialSuccess": loss} if rejected else {}

    def _take_scores(self, seen, rejected):
        if len(seen.body) >= MAX_SCORES_BYTES:
            raise Refusal(413, "Body exceeded the size limit")
        if not isinstance(scores := seen.json, list):
            raise Refusal(400, "Expected a list of scores")
        errors = []
        for at, score in enumerate(scores):
            if problem := "injected" if at >= len(scores) - rejected else _score_problem(score):
                errors.append({"message": problem})
                continue
            score = score | {"timestamp": score.get("timestamp") or self._stamp()}
            day = _moment(score["timestamp"]).astimezone(UTC).date()
            self._scores[score.get("id") or uuid4().hex, score["name"], day] = score
        if not errors:
            return web.json_response({"message": "Accepted"}, status=202)
        counts = {"accepted": len(scores) - len(errors), "rejected": len(errors)}
        return web.json_response(counts | {"errors": errors}, status=207)

    def _experiment_page(self, query):
        since, limit = _moment(query.get("fromStartTime")), _limit(query)
        items = [
            _experiment_item(span)
            for span in sorted(self.spans, key=lambda span: -span.start)
            if span.attributes.get("langfuse.experiment.item.root_observation_id") == span.span_id
            and span.arrived + self.delay <= time.monotonic()
        ]
        items = [item for item in items if _moment(item["startTime"]) >= since]
        for key in {"experimentId", "experimentName", "experimentItemId"}.intersection(query):
            items = [item for item in items if item[key] in query[key].split(",")]
        return _cursor_page(items, query, limit)

    def _observation_page(self, query):
        """With only the groups of fields that are asked for."""
        since = _moment(query.get("fromStartTime"))
        items = [each for each in reversed(self.observations) if _moment(each["startTime"]) >= since]
        for key in {"name", "type", "environment", "isRootObservation"}.intersection(query):
            items = [each for each in items if json.dumps(each.get(key)).strip('"') == query[key]]
        groups = ["core", *query.get("fields", "basic").split(",")]
        wanted = {name for group in groups for name in _OBSERVATION_FIELDS[group].split()}
        items = [{name: each[name] for name in wanted & each.keys()} for each in items]
        return _cursor_page(items, query, _limit(query))

    def _now(self):
        return datetime.now(UTC) + self.clock_offset

    def _stamp(self):
        """In milliseconds, as the real one's are, and never twice the same."""
        while (stamp := _stamp(self._now())) == _stamp(self._last_write):
            pass
        self._last_write = _moment(stamp)
        return stamp


def _cursor_page(items, query, limit):
    start = int(urlsafe_b64decode(query["cursor"])) if "cursor" in query else 0
    cursor = {"cursor": urlsafe_b64encode(b"%d" % (start + limit)).decode()}
    return {"data": items[start:][:limit], "meta": cursor if start + limit < len(items) else {}}


def _stamp(moment):
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _is_moment(text):
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", str(text)))


def _moment(text):
    if not _is_moment(text):
        raise Refusal(400, "Expected an ISO 8601 time with an offset")
    return datetime.fromisoformat(text)


def _limit(query):
    if not 0 < (limit := int(query.get("limit", 50))) <= MAX_PAGE:
        raise Refusal(400, f"The limit is at most {MAX_PAGE}")
    return limit


def _score_problem(score):
    value, kind = score.get("value"), score.get("dataType")
    number = type(value) in (int, float)
    fits = {None: number or isinstance(value, str), "NUMERIC": number, "BOOLEAN": number and value in (0, 1)}
    subjects = [key for key in ("traceId", "sessionId", "datasetRunId") if score.get(key)]
    if not score.get("name") or not fits.get(kind, isinstance(value, str)):
        return "A score needs a name, and a value of its data type"
    if len(subjects) != 1 or (score.get("observationId") and subjects != ["traceId"]):
        return "Provide exactly one of traceId (with optional observationId), sessionId and datasetRunId"
    if score.get("timestamp") and not _is_moment(score["timestamp"]):
        return "The timestamp needs an offset"
    return None


def _from_protobuf(body):
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    request = MessageToDict(ExportTraceServiceRequest.FromString(body), use_integers_for_enums=True)
    for _, span in _raw_spans(request):
        span |= {key: b64decode(span[key]).hex() for key in {"traceId", "spanId", "parentSpanId"} & set(span)}
    return request


def _raw_spans(request):
    for group in request.get("resourceSpans", ()):
        for scope in group.get("scopeSpans", ()):
            yield from ((group.get("resource", {}), span) for span in scope.get("spans", ()))


def _spans_in(request):
    for resource, span in _raw_spans(request):
        ids = span.get("traceId"), span.get("spanId"), span.get("parentSpanId") or None
        if not re.fullmatch("[0-9a-f]{32} [0-9a-f]{16} ([0-9a-f]{16}|None)", "{} {} {}".format(*ids)):
            raise Refusal(400, "Ids are 32 and 16 hexadecimal digits")
        times = int(span["startTimeUnixNano"]), int(span["endTimeUnixNano"])
        yield Span(*ids, span["name"], *times, _plain(span), _plain(resource), span, time.monotonic())


def _plain(owner):
    return {each["key"]: _value(each["value"]) for each in owner.get("attributes", ())}


def _value(typed):
    ((kind, value),) = typed.items()
    if kind == "arrayValue":
        return [_value(each) for each in value.get("values", ())]
    return int(value) if kind == "intValue" else value


def _experiment_item(span):
    def experiment(key):
        return span.attributes.get(f"langfuse.experiment.{key}")

    start, end = (_stamp(datetime.fromtimestamp(nanos / 1e9, UTC)) for nanos in (span.start, span.end))
    return {
        "id": span.span_id,
        "traceId": span.trace_id,
        "startTime": start,
        "endTime": end,
        "level": span.attributes.get("langfuse.observation.level", "DEFAULT"),
        "environment": span.attributes.get("langfuse.environment", "default"),
        "experimentId": experiment("id"),
        "experimentName": experiment("name"),
        "experimentItemId": experiment("item.id"),
        "experimentDatasetId": experiment("dataset.id"),
        "experimentItemVersion": experiment("item.version"),
    }


@pytest.fixture
def langfuse(monkeypatch):
    """A `FakeLangfuse` that the `LANGFUSE_*` variables point to."""
    fake = FakeLangfuse()
    monkeypatch.delenv("LANGFUSE_HOST", raising=False)
    for name, value in fake.env.items():
        monkeypatch.setenv(name, value)
    yield fake
    fake.close()
