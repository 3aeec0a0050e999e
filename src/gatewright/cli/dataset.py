"""`gatewright dataset`: check, split, freeze, push and pull."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gatewright.cli.options import Json
from gatewright.suite.location import DEFAULT_SUITE

app = typer.Typer(
    help="Check, split, freeze, push and pull a dataset.", no_args_is_help=True, rich_markup_mode=None
)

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


@app.command()
def push(
    name: Annotated[str, Option("--name", metavar="NAME", help="The dataset in Langfuse, made if new.")],
    file: File = DEFAULT_SUITE,
    prune: Annotated[bool, Option("--prune", help="Archive the items that are not in FILE.")] = False,
    suite: Suite = None,
    as_json: Json = False,
) -> None:
    """Send the cases to Langfuse, redacted. A case that is there already is updated."""
    from gatewright.cli.dataset_display import Display
    from gatewright.curation.source import Source
    from gatewright.hosted import transfer
    from gatewright.hosted.client import Client

    source = Source.find(file, suite)
    client = Client(source.environment, "dataset push")
    with source.open() as dataset:
        pushed = transfer.push(client, dataset, name, source.redactor(), prune=prune)
    Display(source, as_json).pushed(pushed)


@app.command()
def pull(
    name: Annotated[str, Argument(metavar="NAME", help="The dataset in Langfuse.")],
    version: Annotated[str | None, Option(metavar="TIME", help="As it was then. Default: now.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: NAME.jsonl.")] = None,
    force: Annotated[bool, Option("--force", help="Replace a file that holds something else.")] = False,
    as_json: Json = False,
) -> None:
    """Copy a dataset from Langfuse to a JSON Lines file."""
    from gatewright.cli.dataset_display import Display
    from gatewright.curation.source import Source
    from gatewright.hosted import transfer
    from gatewright.hosted.client import Client

    source = Source(out or Path(f"{Path(name).name}.jsonl"))
    client = Client(source.environment, "dataset pull")
    Display(source, as_json).pulled(transfer.pull(client, name, version, source.own_file(), force=force))
