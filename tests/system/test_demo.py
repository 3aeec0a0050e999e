"""The demo, through the installed command."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
GATEWRIGHT = Path(sys.executable).with_name("gatewright")


@pytest.fixture
def demo(tmp_path):
    return shutil.copytree(EXAMPLES / "demo", tmp_path / "demo", ignore=shutil.ignore_patterns(".gatewright"))


def run(folder):
    command = [GATEWRIGHT, "run", folder / "gatewright.yaml"]
    finished = subprocess.run(command, cwd=folder.parent, capture_output=True, text=True)
    results = list(folder.glob(".gatewright/**/result.json"))
    assert len(results) == 1, finished.stdout + finished.stderr
    return finished, json.loads(results[0].read_text())


def test_the_demo_promotes_despite_a_few_worse_cases_and_names_its_report(demo):
    finished, result = run(demo)

    assert (finished.returncode, result["verdict"]) == (0, "PROMOTE")
    comparison = result["comparison"]
    assert (comparison["paired_cases"], comparison["wins"], comparison["losses"]) == (170, 66, 6)
    assert {part["key"] for part in comparison["slices"]} == {"topic", "style"}

    report = demo.parent / finished.stdout.split()[-1]
    assert report.name == "report.html"
    assert comparison["worse"][0]["case_id"] in report.read_text(encoding="utf-8")


def test_going_back_to_the_old_version_is_rejected(demo):
    old, new = (demo / "v1.py").read_bytes(), (demo / "v2.py").read_bytes()
    (demo / "v1.py").write_bytes(new)
    (demo / "v2.py").write_bytes(old)

    finished, result = run(demo)

    assert (finished.returncode, result["verdict"]) == (1, "REJECT")
