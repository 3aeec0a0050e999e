"""One small experiment, by the official SDK and by a run: Langfuse must be told the same."""

import json
import subprocess
import sys

from tests.support.exports import VERDICT
from tests.support.server import completion

SDK_EXPERIMENT = """
import sys
from datetime import datetime
from langfuse import Evaluation, Langfuse

client = Langfuse()
prompt = client.get_prompt("ask")

def task(*, item, **_):
    with client.start_as_current_observation(
        as_type="generation", name="chat", model="small", prompt=prompt,
        input=[{"role": "user", "content": prompt.compile(**item.input)}], output="A",
        usage_details={"input": 10, "output": 5}, cost_details={"total": 20.0}, model_parameters={"seed": 1},
    ):
        return "A"

client.get_dataset("qa", version=datetime.fromisoformat(sys.argv[1])).run_experiment(
    name="shop",
    task=task,
    evaluators=[lambda **_: Evaluation(name="judge", value=1, data_type="NUMERIC", comment="fine")],
    run_evaluators=[lambda **_: Evaluation(name="mean_quality", value=1, data_type="NUMERIC")],
)
client.flush()
"""
ROOT = "langfuse.experiment.item.root_observation_id"
OWN_TO_A_RUN = (ROOT, "experiment.id", "experiment.name", "experiment_run_name", "item.version")


def told(fake):
    """The SDK has a span around the item's root, which is where it marks the top of the trace."""
    (root,) = (span for span in fake.spans if span.span_id == span.attributes[ROOT])
    (top,) = (span for span in fake.spans if not span.parent_id)
    (generation,) = (span for span in fake.spans if span.name.startswith("chat"))
    assert generation.parent_id == root.span_id
    scores = {score["name"]: score for score in fake.scores}
    assert (scores["judge"]["traceId"], scores["judge"]["observationId"]) == (root.trace_id, root.span_id)
    assert scores["mean_quality"]["datasetRunId"] == root.attributes["langfuse.experiment.id"]
    headers = fake.requests("POST", "/traces")[-1].headers
    return {
        "root": comparable(top.attributes | root.attributes),
        "generation": comparable(generation.attributes),
        "scores": [
            {
                key: None if key.endswith(("id", "Id", "stamp")) else value
                for key, value in scores[name].items()
            }
            for name in ("judge", "mean_quality")
        ],
        "headers": [headers["Authorization"], headers["x-langfuse-ingestion-version"]],
    }


def comparable(attributes):
    def plain(key, value):
        if key.endswith(OWN_TO_A_RUN):
            return type(value)
        return json.loads(value) if str(value).startswith(("{", "[")) else value

    return {key: plain(key, value) for key, value in attributes.items() if key.startswith("langfuse.")}


def test_our_requests_carry_the_fields_and_attributes_of_the_sdks(exporting, serve, langfuse):
    langfuse.add_dataset("qa")
    item = langfuse.add_item("qa", id="i0", input={"q": "a"}, expectedOutput="A", metadata={"topic": "tax"})
    langfuse.add_prompt("ask", "{{q}}", ["production"])
    subprocess.run([sys.executable, "-c", SDK_EXPERIMENT, item["version"]], check=True, capture_output=True)
    theirs = told(langfuse)
    langfuse.forget_exports()

    options = {"prompt": {"langfuse": "ask"}, "params": {"seed": 1}, "price": {"input": 1e6, "output": 2e6}}
    model = serve(lambda seen: completion("A", model="small")).model("openai/small", **options)
    judge = {"judge": "Is kind.", **serve(lambda seen: VERDICT).model()}
    dataset = {"langfuse": "qa", "version": item["version"]}
    assert exporting(name="shop", dataset=dataset, candidate=model, checks=[judge]).run().code == 0
    assert told(langfuse) == theirs
