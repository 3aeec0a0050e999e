"""`gatewright calibrate`: a judge against people's labels."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gatewright.cli.options import Db, Json
from gatewright.suite.location import suite_at


def calibrate(
    file: Annotated[
        Path, Argument(help="Labels (id, human, judge) or, with --suite, answers (id, output, human).")
    ],
    suite: Annotated[
        Path | None,
        Option("--suite", metavar="SUITE", help="Run this suite's judge, and record its trust."),
    ] = None,
    check: Annotated[str | None, Option(metavar="NAME", help="Which judge, if there are several.")] = None,
    pass_labels: Annotated[
        str, Option(metavar="A,B", help="Without a suite: labels that mean pass.", show_default=False)
    ] = "",
    fail_labels: Annotated[
        str, Option(metavar="C,D", help="Without a suite: labels that mean fail.", show_default=False)
    ] = "",
    cache: Annotated[bool, Option("--cache", help="Reuse the judge's earlier replies.")] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Measure a judge against people's labels, and say how far it may be trusted."""
    from gatewright.calibration.command import Options, calibrate
    from gatewright.calibration.summary import as_data, summary_lines
    from gatewright.cli.display import show_json
    from gatewright.cli.process import on_interrupt
    from gatewright.cli.progress import progress_display

    on_interrupt(lambda: False)
    suite = suite and suite_at(suite)
    with progress_display() as on_progress:
        options = Options(suite, check, _listed(pass_labels), _listed(fail_labels), cache, db, on_progress)
        findings = calibrate(file, options)
    if as_json:
        show_json(as_data(findings))
    else:
        print(*summary_lines(findings), sep="\n")


def _listed(labels: str) -> list[str]:
    return [label.strip() for label in labels.split(",") if label.strip()]
