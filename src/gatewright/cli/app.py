"""The commands, in the order that `--help` lists them."""

from typing import Annotated

import typer

from gatewright import __version__
from gatewright.cli import (
    calibrate,
    changed,
    ci,
    dataset,
    docs,
    importing,
    monitor,
    prune,
    release,
    review,
    runs,
    selectors,
    serve,
    setup,
    sync,
    test,
    token,
)
from gatewright.cli.sections import Sections

app = typer.Typer(
    name="gatewright",
    no_args_is_help=True,
    cls=Sections,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gatewright {__version__}")
        raise typer.Exit


@app.callback()
def gatewright(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """The release gate for LLM apps: PROMOTE, HOLD or REJECT, with the evidence.

    Exit codes: 0 passed, 1 rejected, 2 invalid input, 3 too little evidence, 130 interrupted.
    """


_SET_UP, _EVALUATE, _PEOPLE, _PIPELINE = "Set up", "Evaluate", "People and production", "Pipeline"
for heading, commands in {
    _SET_UP: (setup.init, setup.schema),
    _EVALUATE: (
        runs.run,
        runs.load,
        selectors.selectors,
        runs.rescore,
        runs.compare,
        runs.report,
        calibrate.calibrate,
    ),
    _PEOPLE: (serve.serve, monitor.monitor, sync.sync, prune.prune),
    _PIPELINE: (changed.changed, test.test, docs.docs, ci.ci, release.release),
}.items():
    for command in commands:
        app.command(rich_help_panel=heading)(command)
app.add_typer(importing.app, name="import", rich_help_panel=_SET_UP)
app.add_typer(dataset.app, name="dataset", rich_help_panel=_SET_UP)
app.add_typer(review.app, name="review", rich_help_panel=_PEOPLE)
app.add_typer(token.app, name="token", rich_help_panel=_PEOPLE)
