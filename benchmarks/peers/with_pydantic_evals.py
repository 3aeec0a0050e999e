"""The workload in pydantic-evals, with its table and progress bar off."""

import json
import re
import sys
from pathlib import Path

from openai import AsyncOpenAI
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator

model, base_url, pattern, concurrency = sys.argv[1:]
client = AsyncOpenAI(base_url=base_url)


class ContainsExpected(Evaluator):
    def evaluate(self, ctx):
        return ctx.expected_output in ctx.output


class MatchesPattern(Evaluator):
    def evaluate(self, ctx):
        return re.search(pattern, ctx.output) is not None


async def ask(question):
    reply = await client.chat.completions.create(
        model=model, messages=[{"role": "user", "content": question}]
    )
    return reply.choices[0].message.content


rows = map(json.loads, Path("cases.jsonl").read_text().splitlines())
cases = [Case(inputs=row["input"], expected_output=row["expected"]) for row in rows]
dataset = Dataset(name="benchmark", cases=cases, evaluators=[ContainsExpected(), MatchesPattern()])
report = dataset.evaluate_sync(ask, max_concurrency=int(concurrency), progress=False)

passed = sum(assertion.value for case in report.cases for assertion in case.assertions.values())
if passed != 2 * len(cases):
    sys.exit(f"{passed} of {2 * len(cases)} checks passed")
