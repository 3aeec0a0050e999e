"""The performance targets. Each function measures one group of them and yields its rows."""

import statistics
import subprocess
import sys
from functools import partial
from typing import NamedTuple

from benchmarks.bench import SMALL
from benchmarks.export import cpu_ms_an_exported_case
from benchmarks.streams import CASES, Streams
from benchmarks.tools import Workload

THIRD_PARTY_IMPORTS = """
import sys
before = set(sys.modules)
import gatewright
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
print(*loaded - sys.stdlib_module_names - {"gatewright"})
"""


class Row(NamedTuple):
    measure: str
    gatewright: str
    against: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None


def beside(bench, measure, unit, ours, figure_of, limits):
    """A row for each peer in `limits` that takes part; the limit is on our figure divided by theirs."""
    peers = [peer for peer in limits if peer in bench.tools]
    if not peers:
        yield Row(measure, f"{ours:.2f} {unit}")
    for peer in peers:
        theirs, limit = figure_of(peer), limits[peer]
        row = Row(measure, f"{ours:.2f} {unit}", f"{peer}: {theirs:.2f} {unit}", f"{ours / theirs:.3f}×")
        yield row if limit is None else row._replace(target=f"≤ {limit:.3f}×", met=ours / theirs <= limit)


def cpu(bench):
    def per_case(tool):
        return bench.cpu_ms_a_case(tool, bench.cases)

    limits = {"pydantic-evals": 1 / 5, "promptfoo": 1 / 15, "inspect": None}
    yield from beside(bench, "CPU a case", "ms", per_case("gatewright"), per_case, limits)


def small(bench):
    def whole_run(tool):
        return bench.run(tool, SMALL).cpu_s

    limits = {"pydantic-evals": 0.5, "promptfoo": 0.4, "inspect": None}
    yield from beside(bench, "CPU, 20 cases", "s", whole_run("gatewright"), whole_run, limits)


def memory(bench):
    few, many = (bench.run("gatewright", workload).peak_mb for workload in (SMALL, Workload(20_000)))
    figures = f"{many:.0f} MB", f"20 cases: {few:.0f} MB", f"{many - few:+.0f} MB"
    yield Row("Memory, 20,000 cases", *figures, "≤ +40 MB", many - few <= 40)


def scale(bench):
    peak = bench.run("gatewright", Workload(200_000)).peak_mb
    yield Row("Memory, 200,000 cases", f"{peak:.0f} MB", target="< 400 MB", met=peak < 400)

    # The same CPU a case, with a tenth allowed for noise.
    usual, large = (bench.cpu_ms_a_case("gatewright", cases) for cases in (20_000, 200_000))
    figures = f"{large:.2f} ms", f"20,000 cases: {usual:.2f} ms", f"{large / usual:.3f}×"
    yield Row("CPU a case, 200,000 cases", *figures, "≤ 1.100×", large / usual <= 1.1)


def startup(bench):
    def help_s(tool):
        return bench.command(tool, tool, "--help").cpu_s

    limits = {"promptfoo": 0.1}
    yield from beside(bench, "CPU, `--help`", "s", help_s("gatewright"), help_s, limits)
    import_s = bench.command("gatewright", "python", "-c", "import gatewright").cpu_s
    yield from beside(bench, "CPU, `import gatewright`, against `--help`", "s", import_s, help_s, limits)

    loaded = subprocess.check_output([sys.executable, "-c", THIRD_PARTY_IMPORTS], text=True).strip()
    yield Row("Third-party packages that the import loads", loaded or "none", target="none", met=not loaded)


def throughput(bench):
    workload = Workload(cases=10_000, concurrency=500, delay_s=1)
    ideal = workload.concurrency / workload.delay_s
    rate = workload.cases / bench.run("gatewright", workload).server_busy_s
    figures = f"{rate:.0f} calls/s", f"ideal: {ideal:.0f} calls/s", f"{rate / ideal:.3f}×"
    yield Row("Throughput, 1 s model, concurrency 500", *figures, "≥ 0.950×", rate / ideal >= 0.95)


def compare(bench):
    yield from beside(
        bench,
        "CPU, `compare` on 100,000 cases, against a 20-case run",
        "s",
        bench.compare(100_000).cpu_s,
        lambda peer: bench.run(peer, SMALL).cpu_s,
        {"pydantic-evals": 1},
    )


def load_cpu(bench):
    arrivals = {
        "all at once": Streams(10_000),
        "10 ms apart": Streams(5000, concurrency=100, first_ms=(10, 10), last_ms=(220, 220)),
    }
    for arrival, streams in arrivals.items():
        per_stream = partial(bench.cpu_ms_a_stream, streams=streams)
        measure = f"CPU a streamed request, events {arrival}"
        yield from beside(bench, measure, "ms", per_stream("gatewright"), per_stream, {"locust": 0.5})


def load_timing(bench):
    streams = Streams(10 * CASES, concurrency=200, first_ms=(100, 300), last_ms=(600, 1400), keep_alive=False)
    phase = bench.load("gatewright", streams).phase
    timings = [("First byte", "first_byte_ms", "first_ms"), ("Total time", "latency_ms", "last_ms")]
    for label, figure, delay in timings:
        truths = statistics.quantiles(streams.delays(delay) * 10, n=100, method="inclusive")
        for rank in (50, 95):
            ours, truth = phase[figure][f"p{rank}"], truths[rank - 1]
            allowed = max(5, 0.02 * truth)
            figures = f"{ours:.1f} ms", f"known: {truth:.1f} ms", f"{ours - truth:+.1f} ms"
            yield Row(
                f"{label}, p{rank}, 200 streams",
                *figures,
                f"± {allowed:.1f} ms",
                abs(ours - truth) <= allowed,
            )


def load_streams(bench):
    streams = Streams(2000, concurrency=2000, first_ms=(2000, 2000), last_ms=(8000, 8000), keep_alive=False)
    run = bench.load("gatewright", streams)
    peak = run.server["peak"]
    measure = "Open streams that the server saw, from one process"
    yield Row(measure, f"{peak:,}, in {run.peak_mb:.0f} MB", target="2,000", met=peak == streams.concurrency)


def export(bench):
    per_case = partial(cpu_ms_an_exported_case, cases=bench.cases)
    measure = "CPU a case, exported to Langfuse"
    yield from beside(bench, measure, "ms", per_case("gatewright"), per_case, {"langfuse": 0.5})


GROUPS = {
    group.__name__: group
    for group in (
        cpu,
        small,
        memory,
        scale,
        startup,
        throughput,
        compare,
        load_cpu,
        load_timing,
        load_streams,
        export,
    )
}
