"""`gatewright dataset`: check, split and freeze."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gatewright.cli.options import DEFAULT_SUITE, Json

app = typer.Typer(help="Check, split and freeze a dataset.", no_args_is_help=True, rich_markup_mode=None)

File = Annotated[Path, Argument(metavar="[FILE]", help="A dataset, or a suite that names one.")]
Suite = Annotated[
    Path | None,
    Option("--suite", metavar="SUITE", help="The suite that names the columns. Default: the nearest one."),
]

_INVALID = 2


@app.command()
def check(file: File = DEFAULT_SUITE, suite: Suite = None, as_json: Json = False) -> None:
    """Find bad rows, duplicates and contamination, and show coverage. Exit 2 on a fault."""
    from gatewright.cli.dataset_display import Display
    from gatewright.curation.checking import check
    from gatewright.curation.source import Source

    source = Source.find(file, suite)
    findings, dataset = check(source)
    Display(source, as_json).findings(findings, dataset)
    raise SystemExit(_INVALID if findings.faults else 0)


@app.command()
def split(
    file: File = DEFAULT_SUITE,
    test: Annotated[float | None, Option(metavar="SHARE", help="The share of `test`. Default: 0.4.")] = None,
    dev: Annotated[
        float | None, Option(metavar="SHARE", help="The share of `dev`. Default: two thirds of the rest.")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="KEY", help="Stratify by this metadata; may be repeated. Default: every category."),
    ] = None,
    seed: Annotated[int, Option(help="Another seed gives another split.")] = 0,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write a copy, and leave the dataset.")] = None,
    suite: Suite = None,
    as_json: Json = False,
) -> None:
    """Put each case that has no split into train, dev or test, in the file itself."""
    from gatewright.cli.dataset_display import Display
    from gatewright.curation.source import Source
    from gatewright.curation.splitting import shares_of, split_file

    source = Source.find(file, suite)
    Display(source, as_json).split(split_file(source, shares_of(test, dev), by or (), seed, out))


@app.command()
def freeze(file: File = DEFAULT_SUITE, suite: Suite = None, as_json: Json = False) -> None:
    """Record a faultless dataset's version and digest in gatewright.lock."""
    from gatewright.cli.dataset_display import Display
    from gatewright.curation.checking import check
    from gatewright.curation.freezing import record_version
    from gatewright.curation.source import Source

    source = Source.find(file, suite)
    own_file, display = source.own_file(), Display(source, as_json)
    findings, dataset = check(source)
    if dataset is None or findings.faults:
        display.refusal(findings, dataset)
        raise SystemExit(_INVALID)
    suite_folder = source.suite.section.folder if source.suite else None
    display.frozen(dataset.name, *record_version(dataset, own_file, suite_folder))
