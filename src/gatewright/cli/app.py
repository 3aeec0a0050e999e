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
    monitor,
    prune,
    release,
    review,
    runs,
    serve,
    setup,
    sync,
    test,
    token,
)

app = typer.Typer(
    name="gatewright",
    no_args_is_help=True,
    add_completion=False,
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


for command in (
    setup.init,
    runs.run,
    runs.load,
    runs.rescore,
    runs.compare,
    runs.report,
    calibrate.calibrate,
    serve.serve,
    monitor.monitor,
    sync.sync,
    prune.prune,
    changed.changed,
    ci.ci,
    test.test,
    docs.docs,
    release.release,
    setup.schema,
):
    app.command()(command)
app.add_typer(dataset.app, name="dataset")
app.add_typer(review.app, name="review")
app.add_typer(token.app, name="token")
