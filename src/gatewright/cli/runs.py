"""Commands that end in a result: `run`, `compare` and `report`."""

import sys
from contextlib import nullcontext, redirect_stdout
from typing import Annotated, Literal

from typer import Argument, Option

from gatewright.cli.options import DEFAULT_SUITE, Db, Json, Out, SuitePath


def run(
    suite: SuitePath = DEFAULT_SUITE,
    out: Out = None,
    resume: Annotated[
        str | None,
        Option(metavar="RUN_ID", help="Keep this run's finished trials (or `last`), and do the rest."),
    ] = None,
    cache: Annotated[bool, Option("--cache", help="Reuse models' answers from earlier runs.")] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Run a suite's baseline and candidate on its cases, and decide."""
    from gatewright.cli.display import finish
    from gatewright.cli.process import on_interrupt
    from gatewright.cli.progress import progress_display
    from gatewright.experiment.run import Experiment, RunOptions

    # An app's own prints must not end up inside the JSON.
    with redirect_stdout(sys.stderr) if as_json else nullcontext(), progress_display() as on_progress:
        options = RunOptions(out=out, db=db, resume=resume, cache=cache, on_progress=on_progress)
        experiment = Experiment.of_file(suite / DEFAULT_SUITE if suite.is_dir() else suite, options)
        on_interrupt(experiment.interrupt)
        outcome = experiment.run()
    finish(outcome, as_json=as_json)


def compare(
    baseline: Annotated[str, Argument(help="A run's id, or a file of scores (id, score).")],
    candidate: Annotated[str, Argument(help="The same, for the new version.")],
    goal: Annotated[
        Literal["better", "no_worse"] | None,
        Option(help="With no_worse, not being worse is enough to PROMOTE."),
    ] = None,
    out: Out = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Decide from two stored runs, or two score files of any tool."""
    from gatewright.cli.display import finish
    from gatewright.experiment.compare import compare
    from gatewright.experiment.workspace import Workspace

    policy = {"goal": goal} if goal else {}
    finish(compare(baseline, candidate, Workspace.nearest(db, out), **policy), as_json=as_json)


def report(
    run_id: Annotated[str, Argument(metavar="[RUN_ID]", help="A stored run.")] = "last",
    out: Out = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Show a stored run, and write its artifacts again."""
    from gatewright.cli.display import show_outcome
    from gatewright.experiment.report import report
    from gatewright.experiment.workspace import Workspace

    with Workspace.nearest(db, out) as workspace:
        show_outcome(report(run_id, workspace), as_json=as_json)
