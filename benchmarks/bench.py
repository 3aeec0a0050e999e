"""Takes each measurement once, in a new folder, however many rows need it."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.meter import measure
from benchmarks.streams import run_streams
from benchmarks.tools import TOOLS, Workload, environment

SMALL = Workload(cases=20)
MOST_CASES_REPEATED = 20_000


class Run(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float
    server_busy_s: float


def new_folder():
    return tempfile.TemporaryDirectory(prefix="gatewright-bench-")


@contextmanager
def model_server(delay_s=0):
    serve = [sys.executable, Path(__file__).with_name("model_server.py"), str(delay_s)]
    with subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        yield server, f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        if not server.stdin.closed:
            server.communicate()


def run_workload(tool, workload, tools=TOOLS, variables=None):
    with new_folder() as folder, model_server(workload.delay_s) as (server, base_url):
        command = tools[tool](Path(folder), workload, base_url)
        usage = measure(command, Path(folder), environment(tool, folder) | (variables or {}))
        seen = json.loads(server.communicate()[0])
    if seen["requests"] != workload.cases:
        raise SystemExit(f"{tool} made {seen['requests']} requests for {workload.cases} cases")
    return Run(*usage, seen["busy_s"])


def run_command(tool, command):
    with new_folder() as folder:
        return measure(command, Path(folder), environment(tool, folder))


def write_scores(path, cases):
    """Continuous scores, which cost more to compare than passes and failures."""
    draw = random.Random(path.name).random
    with path.open("w") as file:
        file.write("id,score\n")
        file.writelines(f"case-{number},{draw():.4f}\n" for number in range(cases))


def report(label, usage):
    print(
        f"{label}: {usage.cpu_s:.2f} s CPU, {usage.wall_s:.1f} s wall, {usage.peak_mb:.0f} MB",
        file=sys.stderr,
    )


class Bench:
    def __init__(self, tools, cases, repeats):
        self.tools = tools
        self.cases = cases
        self._repeats = repeats
        self._runs = {}

    def run(self, tool, workload):
        if (tool, workload) not in self._runs:
            repeats = self._repeats if workload.cases <= MOST_CASES_REPEATED and not workload.delay_s else 1
            label = f"{tool}, {workload.cases:,} cases"
            self._runs[tool, workload] = self._median(label, repeats, run_workload, tool, workload)
        return self._runs[tool, workload]

    def cpu_ms_a_case(self, tool, cases):
        extra_s = self.run(tool, Workload(cases)).cpu_s - self.run(tool, SMALL).cpu_s
        return 1000 * extra_s / (cases - SMALL.cases)

    def load(self, tool, streams):
        with new_folder() as folder:
            run = run_streams(tool, streams, Path(folder))
        report(f"{tool}, {streams.requests:,} streams", run)
        return run

    def cpu_ms_a_stream(self, tool, streams):
        few = streams._replace(requests=streams.requests // 25)

        def sample():
            return self.load(tool, streams).cpu_s - self.load(tool, few).cpu_s

        extra_s = statistics.median(sample() for _ in range(self._repeats))
        return 1000 * extra_s / (streams.requests - few.requests)

    def command(self, tool, *command):
        if (tool, command) not in self._runs:
            self._runs[tool, command] = self._median(
                " ".join(command), self._repeats, run_command, tool, command
            )
        return self._runs[tool, command]

    def compare(self, cases):
        with new_folder() as folder:
            files = [Path(folder, name) for name in ("baseline.csv", "candidate.csv")]
            for path in files:
                write_scores(path, cases)
            return self.command("gatewright", "gatewright", "compare", *map(str, files))

    @staticmethod
    def _median(label, repeats, take, *arguments):
        samples = [take(*arguments) for _ in range(repeats)]
        usage = samples[0]._make(map(statistics.median, zip(*samples, strict=True)))
        report(label, usage)
        return usage
