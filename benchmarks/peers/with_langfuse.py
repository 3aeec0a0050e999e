"""The workload in the Langfuse SDK's `run_experiment`, with a generation for each model call."""

import json
import re
import sys
from pathlib import Path

from langfuse import Evaluation, Langfuse
from langfuse.openai import AsyncOpenAI

model, base_url, pattern, concurrency = sys.argv[1:]
langfuse, client = Langfuse(), AsyncOpenAI(base_url=base_url)


async def ask(*, item, **_):
    reply = await client.chat.completions.create(
        model=model, messages=[{"role": "user", "content": item["input"]}]
    )
    return reply.choices[0].message.content


def contains(*, output, expected_output, **_):
    return Evaluation(name="contains", value=int(expected_output in output))


def regex(*, output, **_):
    return Evaluation(name="regex", value=int(re.search(pattern, output) is not None))


rows = map(json.loads, Path("cases.jsonl").read_text().splitlines())
items = [{"input": row["input"], "expected_output": row["expected"]} for row in rows]
result = langfuse.run_experiment(
    name="benchmark", data=items, task=ask, evaluators=[contains, regex], max_concurrency=int(concurrency)
)
langfuse.flush()

passed = sum(evaluation.value for item in result.item_results for evaluation in item.evaluations)
if passed != 2 * len(items):
    sys.exit(f"{passed} of {2 * len(items)} checks passed")
