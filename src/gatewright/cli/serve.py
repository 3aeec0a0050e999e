"""`serve`: the web UI and the API."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gatewright.cli.options import Db
from gatewright.cli.stores import suite_file, workspace_of

if TYPE_CHECKING:
    from gatewright.web.site import Site

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(
    suite: Annotated[
        Path | None, Argument(metavar="[SUITE]", help="The suite to review. Without one, runs are shown.")
    ] = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8470,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name of this server, such as a proxy's.")
    ] = None,
    imports: Annotated[
        list[Path] | None, Option("--import", metavar="PATH", help="A run's artifacts: a folder or a zip.")
    ] = None,
    db: Db = None,
) -> None:
    """Look at runs and review answers in a browser, and serve the API."""
    from gatewright.core.extras import require_extra

    for module in ("fastapi", "uvicorn"):
        require_extra(module, "web", "serve")

    from gatewright.cli.process import on_interrupt
    from gatewright.experiment.planning.plan import exporter_of
    from gatewright.store.tokens import ROLES, new_secret
    from gatewright.web.access import Person
    from gatewright.web.app import create_app
    from gatewright.web.delivery import delivering
    from gatewright.web.server import listen, server_for

    on_interrupt(lambda: False)
    with ExitStack() as cleanup:
        listener = cleanup.enter_context(listen(host, port))
        site = _site(suite, db, cleanup)
        for path in imports or ():
            _import(path, site)
        secret, owner = new_secret(), (os.environ.get("USER") or os.environ.get("USERNAME") or "owner")[:100]
        app = create_app(site, {secret: Person(owner, frozenset(ROLES))}, [host, *(allow_host or ())])
        server = server_for(app)
        if site.suite and exporter_of(site.suite):
            cleanup.enter_context(delivering(site.database))

        def stop() -> bool:
            server.should_exit = True
            return True

        on_interrupt(stop)
        _announce(site, owner, _link(host, listener.getsockname()[1], secret))
        with suppress(KeyboardInterrupt):
            server.run([listener])


def _site(suite: Path | None, db: str | None, cleanup: ExitStack) -> "Site":
    from gatewright.review.desk import Desk
    from gatewright.suite.environment import Environment
    from gatewright.suite.settings import Suite
    from gatewright.web.site import Site

    file = suite_file(suite)
    loaded = Suite.load(file, Environment(offline=True)) if file else None
    workspace = cleanup.enter_context(workspace_of(file, db))
    return Site(workspace, workspace.database, loaded, Desk(workspace.database, loaded) if loaded else None)


def _import(path: Path, site: "Site") -> None:
    from gatewright.cli.display import show_lines
    from gatewright.experiment.stored.importing import import_run

    run = import_run(path, site.database)
    lines = [f"Imported run {run.run_id}." if run.added else f"Run {run.run_id} is in the store already."]
    lines += run.notes
    if not site.desk or site.desk.name != run.suite:
        lines.append(f"To review it, serve a suite with `name: {run.suite}`.")
    show_lines(lines)


def _link(host: str, port: int, secret: str) -> str:
    host = _EVERY_ADDRESS.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/?token={secret}"


def _announce(site: "Site", owner: str, link: str) -> None:
    from gatewright.reports import literal

    what = (
        f"Serving {site.desk.name}" if site.desk else "Serving runs, without a suite and so without review,"
    )
    print(literal(f"{what} from {site.database.where}. Ctrl-C stops it."))
    print(literal(f"This link signs you in as {owner}, until then:"), f"  {link}", sep="\n", flush=True)
