"""`gatewright token`: who may use `gatewright serve`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from gatewright.cli.options import Db, Json
from gatewright.cli.stores import suite_file, workspace_of

if TYPE_CHECKING:
    from gatewright.store.tokens import Tokens

app = Typer(no_args_is_help=True, help="Give people and apps access to `gatewright serve`.")
_Name = Annotated[str, Argument(metavar="NAME", help="Whose it is. Decisions are kept under this name.")]
_Suite = Annotated[Path | None, Option("--suite", metavar="SUITE", help="The suite whose store it is.")]


@app.command()
def add(
    name: _Name,
    role: Annotated[
        list[str] | None,
        Option("--role", metavar="ROLE", help="read (the default), review or ingest. May be repeated."),
    ] = None,
    suite: _Suite = None,
    db: Db = None,
) -> None:
    """Make a token, and print it."""
    roles = [each.strip() for given in role or ["read"] for each in given.split(",")]
    with _tokens(suite, db) as tokens:
        print(tokens.add(name, roles), flush=True)
    print("It is shown only now. Send it as a bearer token, or open the server's /?token=…", file=sys.stderr)


@app.command("list")
def list_tokens(suite: _Suite = None, db: Db = None, as_json: Json = False) -> None:
    """Show the tokens' names and roles."""
    from gatewright.cli.display import show

    with _tokens(suite, db) as tokens:
        found = tokens.all()
    lines = [
        f"{each.name}: {', '.join(each.roles)}; since {datetime.fromtimestamp(each.created_at, UTC):%Y-%m-%d}"
        for each in found
    ]
    show(found, lines or ["There are no tokens. Make one: gatewright token add NAME"], as_json=as_json)


@app.command()
def revoke(name: _Name, suite: _Suite = None, db: Db = None) -> None:
    """End a token at once, also on a server that is running. Its decisions stay."""
    with _tokens(suite, db) as tokens:
        tokens.revoke(name)
    print(f"Revoked the token of {name}.")


@contextmanager
def _tokens(suite: Path | None, db: str | None) -> Iterator["Tokens"]:
    from gatewright.store.tokens import Tokens

    with workspace_of(suite_file(suite), db) as workspace:
        yield Tokens(workspace.database)
