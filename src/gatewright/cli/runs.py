"""Commands that end in a result: `run`, `load`, `rescore`, `compare` and `report`."""

import os
import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from gatewright.cli.options import Cache, Db, FailOn, Json, Out, Ray, SuitePath
from gatewright.suite.location import DEFAULT_SUITE, suite_at

if TYPE_CHECKING:
    from gatewright.experiment.run import Experiment

_LANES = ["static", "smoke", "nightly", "promotion"]


def run(
    suite: SuitePath = DEFAULT_SUITE,
    out: Out = None,
    lane: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"{', '.join(_LANES)}. Default: all but the test split.",
            autocompletion=lambda: _LANES,
        ),
    ] = None,
    against: Annotated[
        str | None, Option(metavar="GITREF", help="The baseline is this suite's candidate at that commit.")
    ] = None,
    early_stop: Annotated[bool, Option("--early-stop", help="Stop as soon as the verdict is clear.")] = False,
    reason: Annotated[
        str | None, Option(metavar="TEXT", help="Why a candidate may have the test split again.")
    ] = None,
    resume: Annotated[
        str | None,
        Option(metavar="RUN_ID", help="Keep this run's finished trials (or `last`), and do the rest."),
    ] = None,
    live: Annotated[bool, Option("--live", help="Let a browser with `mode: live` act for real.")] = False,
    record: Annotated[bool, Option("--record", help="Make a browser's `recording`, in a dry run.")] = False,
    fail_on_regression: FailOn = None,
    cache: Cache = False,
    db: Db = None,
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """Run a suite's baseline and candidate on its cases, and decide."""
    from gatewright.experiment.run import Experiment
    from gatewright.suite.fail_on_regression import CHOICES

    options = {"lane": lane, "early_stop": early_stop, "reason": reason, "resume": resume, "ray": ray}
    options |= {"against": against, "live": live, "record": record}
    blocks = CHOICES[fail_on_regression]
    carry_out(Experiment, suite, as_json, out=out, db=db, cache=cache, fail_on_regression=blocks, **options)


def load(
    suite: SuitePath = DEFAULT_SUITE, out: Out = None, db: Db = None, ray: Ray = None, as_json: Json = False
) -> None:
    """Put the candidate under the suite's load, and grade its answers."""
    from gatewright.load.run import LoadTest

    carry_out(LoadTest, suite, as_json, out=out, db=db, ray=ray)


def rescore(
    run_id: Annotated[str, Argument(help="A stored run, or `last`.")],
    suite: Annotated[
        Path | None, Option(metavar="FILE", help="The suite with today's checks. Default: the run's own.")
    ] = None,
    out: Out = None,
    cache: Cache = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Score a stored run's answers with today's checks, as a new run. No target is called."""
    from gatewright.experiment.run import Experiment
    from gatewright.experiment.stored.rescoring import suite_of

    carry_out(
        Experiment,
        suite or suite_of(run_id, db) or DEFAULT_SUITE,
        as_json,
        rescore=run_id,
        out=out,
        db=db,
        cache=cache,
    )


def carry_out(kind: "type[Experiment]", suite: Path, as_json: bool, **options: Any) -> None:
    from gatewright.cli.display import finish
    from gatewright.cli.process import on_interrupt
    from gatewright.cli.progress import progress_display
    from gatewright.experiment.run import RunOptions

    path = suite_at(suite)
    # An app's own prints must not end up inside the JSON.
    with redirect_stdout(sys.stderr) if as_json else nullcontext(), progress_display() as on_progress:
        experiment = kind.of_file(path, RunOptions(on_progress=on_progress, **options))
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
    from gatewright.experiment.comparison.compare import compare
    from gatewright.experiment.workspace import Workspace

    # NumPy's idle threads would spin on every core. No app runs here, so the setting reaches nobody else.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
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
    from gatewright.experiment.stored.report import report
    from gatewright.experiment.workspace import Workspace

    with Workspace.nearest(db, out) as workspace:
        show_outcome(report(run_id, workspace), as_json=as_json)
