"""Langfuse, through its public API: spans by OTLP, scores by their own route."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import quote

from msgspec import Struct, field, json
from yarl import URL

from gatewright.hosted.connection import KEYS, Connection
from gatewright.store.outbox import Batch, Item
from gatewright.store.rows import Row
from gatewright.suite.environment import Environment
from gatewright.tracing import otel_variables, wire
from gatewright.tracing.client import Fate, Undelivered, exchange, not_a_receiver
from gatewright.tracing.destination import Destination, Receipt, joined, spans_in
from gatewright.tracing.ids import stable_id
from gatewright.tracing.langfuse_spans import EXPERIMENT_ID, experiment_id, experiment_spans
from gatewright.tracing.scores import experiment_score, trial_scores
from gatewright.tracing.settings import LangfuseSettings
from gatewright.tracing.traces import ArmRun, Trace

_HEADERS = {"Content-Type": "application/json", "x-langfuse-ingestion-version": "4"}
Reply = TypeVar("Reply")


class _Entry(Struct):
    id: str


class _Page(Struct):
    data: list[_Entry]
    meta: dict[str, Any] = field(default_factory=dict)


class _ScoresReply(Struct):
    rejected: int = 0
    errors: list[dict[str, Any]] = field(default_factory=list)


class Langfuse(Destination):
    name = "langfuse"
    settings_type = LangfuseSettings
    duplicates_spans = True

    def __init__(self, environment: Environment, where: str) -> None:
        connection = Connection.from_environment(environment, where)
        self._base_url, self._headers = connection.base_url, connection.headers | _HEADERS
        # Projects share a server, and one's evidence must not go out under another's keys.
        project = stable_id(4, environment.key(KEYS[0], where, required=False) or "")
        self.address = f"{self.name} {self._base_url[:250]} (key {project})"
        self._resource = otel_variables.resource(environment, where)
        self._project_id: str | None = None

    def trial_rows(self, run: int, trace: Trace, *, content: bool) -> list[Row]:
        rows = [self.row(run, "spans", experiment_spans(trace, content=content))]
        if scores := trial_scores(trace, content=content):
            rows.append(self.row(run, "scores", scores))
        return rows

    def arm_rows(self, run: int, arm: ArmRun, quality: float) -> list[Row]:
        score = experiment_score(experiment_id(arm.run_id, arm.arm), "mean_quality", quality)
        return [self.row(run, "scores", [score])]

    async def send(self, batch: Batch) -> Receipt:
        if batch.kind == "scores":
            reply = await self._call("scores", _ScoresReply, joined(batch.items))
            reasons = dict.fromkeys(str(error.get("message")) for error in reply.errors)
            return Receipt(reply.rejected or len(reply.errors), "; ".join(reasons))
        body = wire.as_json(spans_in(batch.items), self._resource)
        try:
            loss = wire.loss_in_json(await exchange(self._api("otel/v1/traces"), self._headers, body))
        except ValueError:
            raise not_a_receiver() from None
        return Receipt(loss.rejected_spans, loss.error_message)

    async def arrived(self, batch: Batch) -> list[Item]:
        """A trial's spans travel together, so its root answers for them all."""
        roots = [spans_in([item])[0] for item in batch.items]
        starts = [root.start // 10**9 for root in roots]
        query = {
            "experimentId": ",".join({str(root.attributes[EXPERIMENT_ID]) for root in roots}),
            "fromStartTime": _timestamp(min(starts)),
            "toStartTime": _timestamp(max(starts) + 2),
            "limit": "100",
        }
        unseen, cursors = {root.span_id for root in roots}, set()
        while unseen:
            page = await self._call("experiment-items", _Page, **query)
            unseen.difference_update(entry.id for entry in page.data)
            if not (cursor := page.meta.get("cursor")):
                break
            if cursor in cursors:
                raise Undelivered(Fate.UNKNOWN, "Its pages go round in a circle.")
            cursors.add(cursor)
            query["cursor"] = cursor
        return [item for item, root in zip(batch.items, roots, strict=True) if root.span_id not in unseen]

    async def find_links(self) -> None:
        if not self._project_id:
            with suppress(Undelivered, IndexError):
                self._project_id = (await self._call("projects", _Page)).data[0].id

    def url(self, arm: ArmRun) -> str | None:
        if not self._project_id:
            return None
        project = f"{self._base_url}/project/{quote(self._project_id, safe='')}"
        return f"{project}/experiments/results?baseline={experiment_id(arm.run_id, arm.arm)}"

    async def _call(self, path: str, shape: type[Reply], body: bytes | None = None, /, **query: str) -> Reply:
        reply = await exchange(self._api(path).with_query(query), self._headers, body)
        try:
            return json.decode(reply or b"{}", type=shape)
        except ValueError:
            raise not_a_receiver() from None

    def _api(self, path: str) -> URL:
        return URL(f"{self._base_url}/api/public/{path}")


def _timestamp(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
