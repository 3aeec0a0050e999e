"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

SuitePath = Annotated[Path, Argument(metavar="[SUITE]", help="The suite file.")]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where the artifacts go. Default: a new folder in .gatewright/runs."),
]
Db = Annotated[
    str | None,
    Option(
        metavar="URL",
        help="The store: a SQLite file or a PostgreSQL URL. Default: $GATEWRIGHT_DB, or .gatewright/.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
Cache = Annotated[bool, Option("--cache", help="Reuse models' and judges' answers from earlier runs.")]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Make the calls on this Ray cluster, or a `local` one.")
]
FailOn = Annotated[
    Literal["true", "false", "when-stable"] | None,
    Option(help="Whether a drop in quality is exit 1. Gates always are. Default: the suite's, or true."),
]
PipelinePath = Annotated[
    Path | None, Option("--config", metavar="FILE", help="Default: gatewright.ci.yaml, here or above.")
]
Since = Annotated[
    str | None,
    Option(metavar="REF", help="Default: a pull request's merge base, or else the last deploy tag."),
]
