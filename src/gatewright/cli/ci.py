"""`ci`: one lane over a repository's suites."""

import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from gatewright.cli.options import FailOn, Json


def ci(
    lane: Annotated[Literal["static", "smoke", "nightly", "promotion"], Option(help="The lane to run.")],
    suites: Annotated[
        list[Path] | None,
        Argument(metavar="[SUITE]...", help="Default: those in gatewright.ci.yaml, or gatewright.yaml."),
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: .gatewright/ci.")] = None,
    against: Annotated[
        str | None,
        Option(
            metavar="GITREF",
            help="The baseline of suites that have none. Default: the merge base, or the last deploy tag.",
        ),
    ] = None,
    changed: Annotated[
        bool, Option("--changed", help="Only the suites that changes reach, as for a pull request's smoke.")
    ] = False,
    fail_on_regression: FailOn = None,
    reason: Annotated[str | None, Option(metavar="TEXT", help="Why the test split is used again.")] = None,
    alert: Annotated[
        str | None, Option(metavar="USER", help="On GitHub, whom to tell in an issue about a bad night.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run a lane in a CI job: on the suites that a pull request reaches, with a summary and a comment."""
    from gatewright.ci.evaluations import Evaluated, Job, exit_code_of, guarding
    from gatewright.ci.github.announcing import UNTOUCHED, announce
    from gatewright.core.errors import GatewrightError
    from gatewright.experiment.workspace import Workspace
    from gatewright.reports import literal
    from gatewright.suite.ci_event import current_event

    given = {"fail-on-regression": fail_on_regression, "reason": reason}
    options = [f"--{name}={value}" for name, value in given.items() if value]
    try:
        pipeline = guarding(suites or [])
        out = out or Workspace(Path()).own_folder() / "ci"
        with redirect_stdout(sys.stderr) if as_json else nullcontext():
            evaluated = list(Job(pipeline, lane, out, against, options, changed).run())
    except GatewrightError as error:
        evaluated = [Evaluated.stopped(f"{lane} lane", error)]
    if as_json:
        from gatewright.cli.display import show_json

        show_json({"exit_code": exit_code_of(evaluated), "suites": evaluated})
    elif not evaluated:
        print(UNTOUCHED)
    if (event := current_event()) and event.service == "github":
        for problem in announce(event, lane, evaluated, alert):
            print(f"::warning::{literal(' '.join(problem.split()))}", file=sys.stderr)
    raise SystemExit(exit_code_of(evaluated))
