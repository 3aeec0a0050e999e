"""A real model that is too weak to judge. The labels are true by construction: sums, right and wrong."""

import json

CASES = 12


def test_a_weak_model_runs_as_a_judge_and_ends_untrusted(local_llm, project):
    judge = {
        "judge": "correctness",
        "model": "openai/smollm2-135m",
        "base_url": local_llm("135M"),
        "price": 0,
        "params": {"temperature": 0, "max_tokens": 40},
    }
    cases = [{"id": str(n), "input": f"What is {n} + 17?", "expected": n + 17} for n in range(CASES)]
    project.suite(cases, checks=[judge], concurrency=2, timeout=100)
    answers = [{"id": n, "output": f"It is {n + 17 + n % 2}.", "human": n % 2 == 0} for n in range(CASES)]
    project.jsonl("labels.jsonl", answers)

    ran = project.cli("calibrate", "labels.jsonl", "--suite", "gatewright.yaml", "--json", out=False)

    assert ran.code == 0, ran.printed
    found = json.loads(ran.printed[ran.printed.index("{") :])
    assert sum(found[name] for name in ("tp", "fp", "fn", "tn", "invalid")) == CASES
    assert found["invalid"] < CASES, found["invalid_rows"]
    # Not for want of cases: it does no better than chance.
    assert found["trust"] == "REJECT_JUDGE"
    (entry,) = json.loads((project.folder / "gatewright.lock").read_text())["judges"].values()
    assert entry["trust"] == "REJECT_JUDGE"
