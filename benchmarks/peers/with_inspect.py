"""The workload in Inspect, with its display off."""

import sys

import inspect_ai
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import includes, pattern

model, base_url, regex, concurrency = sys.argv[1:]

dataset = json_dataset("cases.jsonl", FieldSpec(input="input", target="expected"))
[log] = inspect_ai.eval(
    inspect_ai.Task(dataset=dataset, scorer=[includes(), pattern(f"({regex})")]),
    model=f"openai/{model}",
    model_base_url=base_url,
    model_args={"responses_api": False},
    max_connections=int(concurrency),
    display="none",
)

if log.status != "success":
    sys.exit(f"{log.status}: {log.error}")
accuracies = [score.metrics["accuracy"].value for score in log.results.scores]
if accuracies != [1, 1]:
    sys.exit(f"the checks' accuracies are {accuracies}")
