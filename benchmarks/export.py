"""The workload with export to Langfuse on. The receiver is the tests' fake, whose CPU is not counted."""

import json

from benchmarks.bench import SMALL, report, run_workload
from benchmarks.tools import TOOLS, Workload, python_peer


def gatewright(folder, workload, base_url):
    command = TOOLS["gatewright"](folder, workload, base_url)
    suite = folder / "gatewright.yaml"
    suite.write_text(json.dumps(json.loads(suite.read_text()) | {"langfuse": {"required": True}}))
    return command


EXPORT_TOOLS = {"gatewright": gatewright, "langfuse": python_peer("with_langfuse.py")}


def run_exporting(tool, workload):
    from tests.support.langfuse import FakeLangfuse

    receiver = FakeLangfuse()
    try:
        run = run_workload(tool, workload, EXPORT_TOOLS, receiver.env)
    finally:
        receiver.close()
    kinds = [span.attributes["langfuse.observation.type"] for span in receiver.spans]
    scores = [score for score in receiver.scores if score["name"] in ("contains", "regex")]
    if (arrived := (kinds.count("generation"), len(scores))) != (workload.cases, 2 * workload.cases):
        raise SystemExit(f"{tool} delivered {arrived} generations and scores for {workload.cases} cases")
    report(f"{tool}, {workload.cases:,} cases exported", run)
    return run


def cpu_ms_an_exported_case(tool, cases):
    extra_s = run_exporting(tool, Workload(cases)).cpu_s - run_exporting(tool, SMALL).cpu_s
    return 1000 * extra_s / (cases - SMALL.cases)
