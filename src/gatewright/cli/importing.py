"""`import`: another tool's config as a suite."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

app = Typer(help="Write a suite from another tool's config.", no_args_is_help=True)


@app.command()
def promptfoo(
    file: Annotated[Path, Argument(metavar="FILE", help="The config, in YAML or JSON.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write gatewright.yaml and its cases.")],
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print what was imported as JSON.")] = False,
) -> None:
    """Import a promptfoo config. Exit 1 if a part of it cannot be carried over."""
    from dataclasses import asdict

    from gatewright.cli.display import show
    from gatewright.files.text import shown
    from gatewright.promptfoo.importing import import_config

    imported = import_config(file, out, force=force)
    suite = shown(imported.suite)
    lines = [
        f"Wrote {suite}. Cases: {imported.cases:,}. Targets: {imported.targets}.",
        *(f"note: {note}" for note in imported.notes),
        *(f"not carried over: {loss}" for loss in imported.losses),
        "The suite lists these as `not-imported`, and does not run until you settle and delete each."
        if imported.losses
        else f"Next: gatewright run {suite}; and to gate pull requests: gatewright init --github {suite}",
    ]
    show(asdict(imported) | {"suite": suite}, lines, as_json=as_json)
    if imported.losses:
        raise SystemExit(1)
