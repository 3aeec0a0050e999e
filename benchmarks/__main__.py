"""Prints Gatewright's performance targets as a Markdown table, and exits 1 if one is missed."""

import argparse

from benchmarks.bench import SMALL, Bench
from benchmarks.export import EXPORT_TOOLS
from benchmarks.streams import LOAD_TOOLS
from benchmarks.targets import GROUPS
from benchmarks.tools import TOOLS

OUTCOMES = {True: "met", False: "MISSED", None: ""}


def parse_options():
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=GROUPS, default=list(GROUPS), help="default: all")
    tools = list(TOOLS | LOAD_TOOLS | EXPORT_TOOLS)
    parser.add_argument("--tools", nargs="+", choices=tools, default=tools, help="gatewright always runs")
    parser.add_argument(
        "--cases", type=int, default=2000, help="the large run of the cpu row (default: 2000)"
    )
    parser.add_argument("--repeats", type=int, default=3, help="of each short measurement (default: 3)")
    options = parser.parse_args()
    if options.cases <= SMALL.cases or options.repeats < 1:
        parser.error(f"--cases must be over {SMALL.cases}, and --repeats at least 1")
    return options


def main():
    options = parse_options()
    bench = Bench(options.tools, options.cases, options.repeats)
    rows = [row for name in options.rows for row in GROUPS[name](bench)]

    print("| Measure | Gatewright | Against | Result | Target | Outcome |")
    print("|---|---:|---|---:|---:|---|")
    for *cells, met in rows:
        print("|", " | ".join([*cells, OUTCOMES[met]]), "|")
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    raise SystemExit(main())
