"""`test`: build the services, and run their tests."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gatewright.cli.options import Json, PipelinePath, Since
from gatewright.cli.process import on_interrupt

if TYPE_CHECKING:
    from gatewright.ci.testing.report import StepResult

_LOG_LINES, _LINE_CHARS = 60, 500


def test(
    changed: Annotated[bool, Option("--changed", help="Only the services that a change reaches.")] = False,
    since: Since = None,
    layer: Annotated[
        list[str] | None, Option(metavar="L", help="unit, integration, system or e2e. May be repeated.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where reports go. Default: a new folder in .gatewright/tests."),
    ] = None,
    repair: Annotated[bool, Option("--repair", help="On a failure, try the pipeline's `repair`.")] = False,
    config: PipelinePath = None,
    as_json: Json = False,
) -> None:
    """Build the services in dependency order, and run their tests with their own runners."""
    from gatewright.ci.job import Job
    from gatewright.ci.testing.summary import terminal_summary
    from gatewright.cli.display import show_json
    from gatewright.files.text import shown
    from gatewright.reports import literal

    on_interrupt(lambda: False)
    job = Job(config, changed, since, layer or None, out, repair)
    report, folder = job.run((lambda *_: None) if as_json else _show_step)
    if as_json:
        show_json(report)
    else:
        print("", *terminal_summary(report), f"Reports: {literal(shown(folder))}", sep="\n")
    raise SystemExit(int(report.exit_code))


def _show_step(step: "StepResult", folder: Path) -> None:
    from gatewright.core.text import shortened
    from gatewright.files.text import read_text
    from gatewright.reports import literal

    print(literal(f"{step.status:8}{step.name}: {step.reason}"), file=sys.stderr)
    if step.status != "passed" and step.log:
        for line in [*read_text(folder / step.log).splitlines()[-_LOG_LINES:], *step.failures]:
            print(literal(f"  | {shortened(line, _LINE_CHARS)}"), file=sys.stderr)
