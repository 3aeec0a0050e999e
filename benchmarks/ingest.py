"""Production records through the API of a real `gatewright serve`, and then its monitoring page.

    .venv/bin/python -m benchmarks.ingest [--records 1000000] [--db URL]

The records span 8 days, 2 models and 2 prompts. It exits with 1 if a target is missed.
"""

import json
import random
import re
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx

PER_SECOND, PAGE_MS, BATCH, SECONDS = 2000, 300, 500, 8 * 86_400
GATEWRIGHT = Path(sys.executable).with_name("gatewright")
SUITE = {
    "name": "shop",
    "dataset": [{"input": "q"}],
    "checks": [{"contains": "[source]", "name": "cites"}, {"max_length": 2000, "gate": True}, "equals"],
}


def batches(total):
    draw, start = random.Random(0), time.time() - SECONDS
    for first in range(0, total, BATCH):
        records = [
            {
                "id": f"r{number}",
                "timestamp": start + SECONDS * number / total,
                "input": f"Is item {number} in stock, and when would it arrive?",
                "output": "It is in stock, and ships on Monday. " * 10 + "[source]" * (draw.random() < 0.96),
                "model": draw.choice(["small", "large"]),
                "prompt_version": draw.choice(["v1", "v2"]),
                "usage": {"input_tokens": 200, "output_tokens": 90},
                "latency_ms": draw.lognormvariate(6, 0.6),
                "cost_usd": draw.lognormvariate(-6, 0.8),
            }
            for number in range(first, min(first + BATCH, total))
        ]
        yield json.dumps({"records": records})


def seconds_of(client, method, path, body=None):
    start = time.perf_counter()
    client.request(method, path, content=body).raise_for_status()
    return time.perf_counter() - start


def measure(folder, records, db):
    (folder / "gatewright.yaml").write_text(json.dumps(SUITE))
    command = [GATEWRIGHT, "serve", "gatewright.yaml", "--port", "0", *db]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            links = (re.search(r"(http://[\d.:]+)/\?token=(\S+)", line) for line in server.stdout)
            url, token = next(filter(None, links)).groups()
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
                taking = sum(seconds_of(client, "POST", "/api/records", body) for body in batches(records))
                subprocess.run([GATEWRIGHT, "monitor", "--freeze", *db], cwd=folder, check=True)
                return records / taking, 1000 * median(
                    seconds_of(client, "GET", "/monitoring") for _ in range(9)
                )
        finally:
            server.terminate()


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--db", help="an empty PostgreSQL database (default: SQLite)")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        rate, page_ms = measure(Path(folder), options.records, ["--db", options.db] if options.db else [])
    print(f"Ingest: {rate:,.0f} records a second (target: {PER_SECOND:,})")
    print(f"Page, with {options.records:,} records: {page_ms:.0f} ms (target: under {PAGE_MS})")
    return int(rate < PER_SECOND or page_ms >= PAGE_MS)


if __name__ == "__main__":
    raise SystemExit(main())
