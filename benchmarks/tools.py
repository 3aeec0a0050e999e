"""How each tool runs the workload. Every command exits 0 only if all cases pass both checks."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

PEERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gatewright-bench"
PEER_SCRIPTS = Path(__file__).with_name("peers")
MODEL = "gpt-5.4-mini"
PATTERN = r"order \d+"


class Workload(NamedTuple):
    cases: int
    concurrency: int = 32
    delay_s: float = 0

    def questions(self):
        """Each case's question, and the text that its answer must contain."""
        return ((f"Where is order {number}?", f"order {number}") for number in range(self.cases))


def programs(tool):
    folder = Path(sys.executable).parent if tool == "gatewright" else PEERS / tool / "bin"
    if not folder.is_dir():
        raise SystemExit(f"{tool} is not installed. Run benchmarks/install_peers.sh, or choose --tools.")
    return folder


def environment(tool, folder):
    """Nothing is inherited, and the home folder is new: no key, setting or cache reaches the tool."""
    return {
        "PATH": f"{programs(tool)}{os.pathsep}{os.defpath}",
        "HOME": str(folder),
        "OPENAI_API_KEY": "not-a-real-key",
        "PROMPTFOO_DISABLE_TELEMETRY": "1",
        "PROMPTFOO_DISABLE_UPDATE": "1",
    }


def write_lines(path, rows):
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def write_cases(folder, workload):
    rows = ({"input": question, "expected": expected} for question, expected in workload.questions())
    write_lines(folder / "cases.jsonl", rows)


def gatewright(folder, workload, base_url):
    write_cases(folder, workload)
    suite = {
        "name": "benchmark",
        "dataset": "cases.jsonl",
        "candidate": {"model": f"openai/{MODEL}", "base_url": base_url},
        "checks": ["contains", {"regex": PATTERN}],
        "concurrency": workload.concurrency,
    }
    (folder / "gatewright.yaml").write_text(json.dumps(suite))
    return ["gatewright", "run"]


def promptfoo(folder, workload, base_url):
    rows = ({"vars": {"input": question, "expected": text}} for question, text in workload.questions())
    write_lines(folder / "tests.jsonl", rows)
    checks = [{"type": "contains", "value": "{{ expected }}"}, {"type": "regex", "value": PATTERN}]
    config = {
        "prompts": ["{{ input }}"],
        "providers": [{"id": f"openai:chat:{MODEL}", "config": {"apiBaseUrl": base_url}}],
        "tests": "file://tests.jsonl",
        "defaultTest": {"assert": checks},
    }
    (folder / "promptfooconfig.json").write_text(json.dumps(config))
    quiet = ["--no-table", "--no-progress-bar"]
    return ["promptfoo", "eval", "--no-cache", "--max-concurrency", str(workload.concurrency), *quiet]


def python_peer(script):
    def prepare(folder, workload, base_url):
        write_cases(folder, workload)
        shutil.copy(PEER_SCRIPTS / script, folder)
        return ["python", script, MODEL, base_url, PATTERN, str(workload.concurrency)]

    return prepare


# Each writes the tool's files in a folder, and returns the command to run there.
TOOLS = {
    "gatewright": gatewright,
    "pydantic-evals": python_peer("with_pydantic_evals.py"),
    "promptfoo": promptfoo,
    "inspect": python_peer("with_inspect.py"),
}
