"""Commands that help to write a suite: `init` and `schema`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument


def init(folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to write it.")] = Path()) -> None:
    """Write a small suite that runs as it stands."""
    from gatewright.experiment.starter import write_starter

    written = write_starter(folder)
    suite = "" if folder == Path() else f" {written[0]}"
    print(f"Wrote {', '.join(map(str, written))}.\nNext: gatewright run{suite}")


def schema(of: Annotated[Literal["suite", "result"], Argument(help="Which file.")] = "suite") -> None:
    """Print the JSON Schema of the suite, or of result.json."""
    from gatewright.cli.display import show_json
    from gatewright.experiment.schemas import result_schema, suite_schema

    show_json(suite_schema() if of == "suite" else result_schema())
