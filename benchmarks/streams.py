"""How Gatewright and Locust each put a streaming server under load. Both fail on a wrong answer."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.meter import measure
from benchmarks.tools import PEER_SCRIPTS, environment, write_lines

CASES = 200
READ = {
    "delta": "answer_delta.text",
    "output": "answer.text",
    "tools": "thinking.tool",
    "cost": "complete.total_cost_usd",
}


class Streams(NamedTuple):
    """The cases' times to their first and last event are spread evenly over these ranges."""

    requests: int
    concurrency: int = 32
    first_ms: tuple[int, int] = (0, 0)
    last_ms: tuple[int, int] = (0, 0)
    keep_alive: bool = True

    def delays(self, name):
        low, high = getattr(self, name)
        return [low + (high - low) * number / (CASES - 1) for number in range(CASES)]

    def cases(self):
        for number, (first, last) in enumerate(zip(*map(self.delays, ("first_ms", "last_ms")), strict=True)):
            question = {"question": f"Where is order {number}?", "first_ms": first, "last_ms": last}
            yield {"input": question, "expected": f"order {number}?", "metadata": {"tool": "orders"}}


class LoadRun(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float
    server: dict
    phase: dict | None


def gatewright(folder, streams, base_url):
    suite = {
        "dataset": "cases.jsonl",
        "candidate": {"http": f"{base_url}/chat", "read": READ, "keep_alive": streams.keep_alive},
        "checks": ["contains", {"tools": "{{ metadata.tool }}"}],
        "gates": {"accepted": 1},
        "load": {
            "phases": [{"name": "all", "concurrency": streams.concurrency, "requests": streams.requests}]
        },
    }
    (folder / "gatewright.yaml").write_text(json.dumps(suite))
    return ["gatewright", "load", "--out", "out"]


def locust(folder, streams, base_url):
    shutil.copy(PEER_SCRIPTS / "with_locust.py", folder / "locustfile.py")
    users = [f"--users={streams.concurrency}", f"--spawn-rate={streams.concurrency}"]
    quiet = ["--headless", "--only-summary"]
    return ["locust", f"--host={base_url}", f"--requests={streams.requests}", *users, *quiet]


LOAD_TOOLS = {"gatewright": gatewright, "locust": locust}


def run_streams(tool, streams, folder):
    serve = [sys.executable, Path(__file__).with_name("stream_server.py")]
    write_lines(folder / "cases.jsonl", streams.cases())
    with subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        command = LOAD_TOOLS[tool](folder, streams, f"http://127.0.0.1:{int(server.stdout.readline())}")
        usage = measure(command, folder, environment(tool, folder))
        seen = json.loads(server.communicate()[0])
    if seen["requests"] != streams.requests:
        raise SystemExit(f"{tool} made {seen['requests']} requests of {streams.requests}")
    if streams.keep_alive and seen["connections"] > streams.concurrency:
        raise SystemExit(f"{tool} opened {seen['connections']} connections for {streams.concurrency} streams")
    result = folder / "out" / "result.json"
    return LoadRun(*usage, seen, json.loads(result.read_text())["phases"][0] if result.exists() else None)
