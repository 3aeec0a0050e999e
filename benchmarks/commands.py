"""The CPU time and peak memory of every command, at three sizes: `python -m benchmarks.commands`."""

import argparse
import json
import sys
from pathlib import Path

from benchmarks.bench import model_server, new_folder, report
from benchmarks.meter import measure
from benchmarks.project import write_project
from benchmarks.tools import environment

SMALL, USUAL = 20, 500
PIPELINE = "--config repository/gatewright.ci.yaml"
PYTEST = "pytest --disable-plugin-autoload -p gatewright"
# In order: later commands work on what earlier ones left.
COMMANDS = {
    "`run --lane static`": "gatewright run --lane static",
    "`run`": "gatewright run --out run",
    "`rescore`": "gatewright rescore last --out rescore",
    "`report`": "gatewright report",
    "`compare`, stored runs": "gatewright compare {run} {rescore}",
    "`compare`, files": "gatewright compare old.csv new.csv",
    "`review add`": "gatewright review add --cases {tenth}",
    "`review status`": "gatewright review status",
    "`monitor --once`": "gatewright monitor --once --file records.jsonl",
    "`prune`": "gatewright prune --older-than 0d --yes",
    "`load`": "gatewright load load.yaml",
    "`evaluate()`": "python evaluation.py",
    "pytest, the `full` test": f"{PYTEST} gatewright.yaml --gatewright-lane=full -m gatewright_full",
    "`dataset check`": "gatewright dataset check curated.jsonl",
    "`dataset split`": "gatewright dataset split curated.jsonl",
    "`dataset freeze`": "gatewright dataset freeze curated.jsonl",
    "`calibrate`": "gatewright calibrate labels.csv",
    "`import promptfoo`": "gatewright import promptfoo promptfooconfig.yaml --out imported",
    "`changed`": f"gatewright changed --since HEAD~1 {PIPELINE}",
    "`test`": f"gatewright test {PIPELINE}",
    "`docs`": "gatewright docs repository",
}


def measure_all(cases):
    usages = {}
    with new_folder() as name, model_server() as (_, base_url):
        folder = Path(name)
        write_project(folder, cases, base_url)
        for label, command in COMMANDS.items():
            runs = {
                path.parent.name: json.loads(path.read_text())["run_id"]
                for path in folder.glob("*/result.json")
            }
            words = command.format(tenth=cases // 10, **runs).split()
            try:
                usages[label] = measure(words, folder, environment("gatewright", folder))
                report(f"{label}, {cases:,} cases", usages[label])
            except SystemExit as failure:  # as `load` does on a busy machine; the other rows still count
                print(failure, file=sys.stderr)
    return usages


def table(by_size):
    yield f"| Command | {' | '.join(f'{cases:,} cases' for cases in by_size)} | CPU for ten times the size |"
    yield "|---|---:|---:|---:|---:|"
    for label in COMMANDS:
        usages = [each.get(label) for each in by_size.values()]
        cells = (f"{usage.cpu_s:.2f} s, {usage.peak_mb:.0f} MB" if usage else "FAILED" for usage in usages)
        growth = f"{usages[2].cpu_s / usages[1].cpu_s:.1f}" if all(usages) else ""
        yield f"| {label} | {' | '.join(cells)} | {growth} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=USUAL, help="the middle size")
    if (usual := parser.parse_args().cases) <= SMALL:
        parser.error(f"--cases must be over {SMALL}")
    by_size = {cases: measure_all(cases) for cases in (SMALL, usual, 10 * usual)}
    print(*table(by_size), sep="\n")
    sys.exit(any(len(usages) < len(COMMANDS) for usages in by_size.values()))


if __name__ == "__main__":
    main()
