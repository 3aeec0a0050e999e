"""How much faster a CPU-bound Python target runs with `--ray local`, on two cores of an idle machine.

    .venv/bin/python -m benchmarks.ray_speedup

Times are of the whole command, Ray's start included. It exits with 1 if the target is missed.
"""

import json
import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

TARGET, CORES = 1.6, 2
GATEWRIGHT = Path(sys.executable).with_name("gatewright")
APP = """
def answer(input):
    total = 0
    for number in range(5_000_000):
        total += number * number % 7
    return input
"""


def write_suite(folder, cases):
    rows = ({"id": f"c{n}", "input": f"q{n}", "expected": f"q{n}"} for n in range(cases))
    (folder / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "app.py").write_text(APP)
    suite = {"dataset": "cases.jsonl", "candidate": {"python": "app.py:answer"}, "checks": ["equals"]}
    (folder / "gatewright.yaml").write_text(json.dumps(suite))


def seconds_of_run(folder, *options):
    """In a network namespace that has only loopback. A run with a wrong or missing answer fails."""
    isolate = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    command = [*isolate, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", GATEWRIGHT, "run", *options]
    # Ray counts the machine's cores, whichever this process may use.
    variables = os.environ | {"RAY_OVERRIDE_RESOURCES": json.dumps({"CPU": CORES})}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    started = time.monotonic()
    ran = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if ran.returncode:
        sys.exit(ran.stdout + ran.stderr)
    return time.monotonic() - started


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=400, help="each takes some tenths of a second")
    parser.add_argument("--rounds", type=int, default=1, help="the median ratio counts")
    options = parser.parse_args()
    if len(cores := sorted(os.sched_getaffinity(0))[:CORES]) < CORES:
        sys.exit(f"This needs {CORES} cores.")
    os.sched_setaffinity(0, cores)
    print(f"{options.cases} cases; load average {os.getloadavg()[0]:.1f}", flush=True)
    ratios = []
    with TemporaryDirectory() as folder:
        write_suite(Path(folder), options.cases)
        for _ in range(options.rounds):
            alone, on_ray = seconds_of_run(folder), seconds_of_run(folder, "--ray", "local")
            print(f"one process: {alone:.1f} s; --ray local: {on_ray:.1f} s", flush=True)
            ratios.append(alone / on_ray)
    met = median(ratios) >= TARGET
    print(f"{median(ratios):.2f} times as fast: the target of {TARGET} is {'met' if met else 'missed'}")
    return not met


if __name__ == "__main__":
    sys.exit(main())
