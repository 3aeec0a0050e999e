"""The local-models example, on two real models."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
GATEWRIGHT = Path(sys.executable).with_name("gatewright")
CASES = 12


def test_two_real_models_run_to_a_verdict(local_llm, tmp_path):
    servers = {"BASELINE_URL": local_llm("135M"), "CANDIDATE_URL": local_llm("360M")}
    (tmp_path / "suite").mkdir()
    suite = shutil.copy(EXAMPLES / "local-models/gatewright.yaml", tmp_path / "suite")
    cases = (EXAMPLES / "capitals.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "capitals.jsonl").write_text("".join(cases[:CASES]))
    out = tmp_path / "out"

    finished = subprocess.run(
        [GATEWRIGHT, "run", suite, "--out", out], env=os.environ | servers, capture_output=True, text=True
    )

    assert finished.returncode == 0, finished.stdout + finished.stderr
    result = json.loads((out / "result.json").read_text())
    assert (result["status"], result["verdict"]) == ("COMPLETE", "HOLD")  # Too few cases to promote.
    assert result["comparison"]["paired_cases"] == CASES
    assert result["spent_usd"] == 0
    # Not exact counts: the models' arithmetic, and so their answers, vary with the processor.
    assert all(arm["accepted"] >= CASES / 3 for arm in result["arms"].values())

    trials = [json.loads(line) for line in (out / "trials.jsonl").read_text().splitlines()]
    served = {(trial["arm"], trial["attempts"][-1]["model"]) for trial in trials}
    assert served == {("baseline", "smollm2-135m"), ("candidate", "smollm2-360m")}
