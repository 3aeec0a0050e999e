"""`gatewright selectors`."""

from typing import Annotated

from typer import Option

from gatewright.cli.options import Db, Json, Out, SuitePath
from gatewright.cli.runs import carry_out
from gatewright.suite.location import DEFAULT_SUITE


def selectors(
    suite: SuitePath = DEFAULT_SUITE,
    save: Annotated[
        bool, Option("--save", help="First save each fixture that has a `url` from the site, in a dry-run.")
    ] = False,
    out: Out = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Check a browser target's selectors against its saved pages, offline."""
    from gatewright.experiment.selectors import SavingSelectorCheck, SelectorCheck

    carry_out(SavingSelectorCheck if save else SelectorCheck, suite, as_json, out=out, db=db)
