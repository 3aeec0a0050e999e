"""No Langfuse server runs in the tests, so its stand-in has to satisfy the official SDK."""

import gzip
import json
import subprocess
import sys
from http.client import HTTPConnection

import pytest

from gatewright.hosted.connection import Connection
from gatewright.suite.environment import Environment

# In a process of its own: the SDK starts threads and takes over OpenTelemetry's global provider.
SDK_USER = """
import json, sys
from datetime import UTC, datetime
from langfuse import Evaluation, Langfuse

client = Langfuse(base_url=sys.argv[1])
assert client.auth_check()
client.create_dataset(name="team/qa")
for n in range(3):
    last = client.create_dataset_item(dataset_name="team/qa", id=f"i{n}", input=f"q{n}", expected_output="Q1")
client.create_dataset_item(dataset_name="team/qa", id="i0", input="changed")
dataset = client.get_dataset("team/qa", fetch_items_page_size=2, version=last.version)

client.create_prompt(name="team/ask", prompt="Old {{x}}", labels=["production"])
chat = [{"type": "placeholder", "name": "past"}, {"role": "user", "content": "New {{x}}"}]
client.create_prompt(name="team/chat", type="chat", prompt=chat, labels=["staging"])

started = datetime.now(UTC).replace(microsecond=0)
result = dataset.run_experiment(
    name="upper",
    task=lambda *, item, **_: item.input.upper(),
    evaluators=[lambda *, output, expected_output, **_: Evaluation(name="same", value=int(output == "Q1"))],
    run_evaluators=[lambda **_: Evaluation(name="overall", value=0.5)],
)
client.flush()
first = client.api.experiments.list_items(from_start_time=started, limit=2)
second = client.api.experiments.list_items(from_start_time=started, limit=2, cursor=first.meta.cursor)
print(json.dumps({
    "inputs": sorted(item.input for item in dataset.items),
    "text": client.get_prompt("team/ask").compile(x=1),
    "chat": client.get_prompt("team/chat", version=1).compile(x=1, past=[]),
    "read_back": sorted(item.experiment_item_id for item in first.data + second.data),
    "cursor": second.meta.cursor,
}))
"""
SPAN = {
    "traceId": "a" * 32,
    "spanId": "b" * 16,
    "name": "s",
    "startTimeUnixNano": "1",
    "endTimeUnixNano": "2",
}
ROOT = {"key": "langfuse.experiment.item.root_observation_id", "value": {"stringValue": "b" * 16}}
SPANS = {"resourceSpans": [{"scopeSpans": [{"spans": [SPAN | {"attributes": [ROOT]}]}]}]}
SCORE = {"id": "s", "name": "n", "value": 1, "traceId": "a" * 32, "timestamp": "2027-01-02T10:00:00Z"}


def call(fake, path, data=None, **headers):
    headers = Connection.from_environment(Environment(), "").headers | headers
    body = json.dumps(data).encode() if isinstance(data, dict | list) else data
    socket = HTTPConnection(fake.url.removeprefix("http://"))
    try:
        headers["Content-Type"] = "application/json"
        socket.request("POST" if body else "GET", f"/api/public{path}", body, headers)
        reply = socket.getresponse()
        return reply.status, json.load(reply)
    finally:
        socket.close()


def test_the_official_sdk_works_against_it(langfuse):
    ran = subprocess.run([sys.executable, "-c", SDK_USER, langfuse.url], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert json.loads(ran.stdout) == {
        "inputs": ["q0", "q1", "q2"],
        "text": "Old 1",
        "chat": [{"role": "user", "content": "New 1"}],
        "read_back": ["i0", "i1", "i2"],
        "cursor": None,
    }
    roots = {span.attributes["langfuse.experiment.item.root_observation_id"] for span in langfuse.spans}
    items = {span.span_id: span.attributes for span in langfuse.spans if span.span_id in roots}
    same = {
        items[score["observationId"]]["langfuse.experiment.item.id"]: score["value"]
        for score in langfuse.scores
        if score["name"] == "same"
    }
    assert same == {"i0": 0, "i1": 1, "i2": 0}
    (overall,) = (score for score in langfuse.scores if score["name"] == "overall")
    assert {
        (item["langfuse.experiment.id"], item["langfuse.experiment.dataset.id"]) for item in items.values()
    } == {(overall["datasetRunId"], langfuse.datasets["team/qa"]["id"])}


def test_spans_that_are_sent_again_duplicate_and_show_late(langfuse):
    langfuse.delay = 3600
    langfuse.lose_reply()
    with pytest.raises(ConnectionError):
        call(langfuse, "/otel/v1/traces", SPANS)
    packed = gzip.compress(json.dumps(SPANS).encode())
    assert call(langfuse, "/otel/v1/traces", packed, **{"Content-Encoding": "gzip"}) == (200, {})
    read = "/experiment-items?fromStartTime=1970-01-01T00:00:00Z"
    assert call(langfuse, read)[1]["data"] == []
    langfuse.delay = 0
    assert len(call(langfuse, read)[1]["data"]) == len(langfuse.spans) == 2


def test_a_score_is_overwritten_only_with_its_id_name_and_day(langfuse):
    changes = [
        {},
        {"timestamp": "2027-01-02T23:00:00Z"},
        {"timestamp": "2027-01-03T00:00:00Z"},
        {"name": "m"},
    ]
    assert call(langfuse, "/scores", [SCORE | change for change in changes])[0] == 202
    assert len(langfuse.scores) == 3


def test_it_refuses_what_langfuse_refuses(langfuse):
    status, reply = call(langfuse, "/scores", [SCORE, SCORE | {"timestamp": "2027-01-02T10:00:00"}])
    assert (status, reply["accepted"], reply["rejected"]) == (207, 1, 1)
    assert call(langfuse, "/scores", [SCORE | {"comment": "x" * 1_000_000}])[0] == 413
    assert call(langfuse, "/projects", Authorization="Basic bm8=")[0] == 401
    langfuse.reject(path="/otel")
    assert call(langfuse, "/otel/v1/traces", SPANS)[1]["partialSuccess"]["rejectedSpans"] == "1"
    assert langfuse.spans == []
