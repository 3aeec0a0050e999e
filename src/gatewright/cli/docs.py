"""`docs`: checks the documentation."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from gatewright.cli.options import Json


def docs(
    path: Annotated[Path, Argument(help="A page, or a folder of them.")] = Path(), as_json: Json = False
) -> None:
    """Check documentation: links, anchors, ids, diagrams, secrets, whitespace and claims about the source."""
    from msgspec import to_builtins

    from gatewright.ci.docs import check_docs
    from gatewright.cli.display import show_json
    from gatewright.core.text import map_text, well_formed

    report = check_docs(path)
    if as_json:
        show_json(map_text(to_builtins(report) | {"exit_code": int(report.exit_code)}, well_formed))
    else:
        print(*report.lines(), sep="\n")
    raise SystemExit(int(report.exit_code))
