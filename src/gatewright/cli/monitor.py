"""`monitor`: holds production records to the suite's objectives, and raises alerts."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gatewright.cli.options import Db, Json, SuitePath
from gatewright.suite.location import DEFAULT_SUITE, suite_at

if TYPE_CHECKING:
    from gatewright.monitor.rounds import Monitor, Round


def monitor(
    suite: SuitePath = DEFAULT_SUITE,
    once: Annotated[
        bool, Option("--once", help="One round. Exit 1 on a breach, 3 on too little evidence.")
    ] = False,
    file: Annotated[
        Path | None, Option("--file", metavar="FILE", help="Take records from this JSON Lines file.")
    ] = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="Only records since then: 15m, 2h, 7d or an ISO 8601 time.")
    ] = None,
    release: Annotated[str | None, Option(metavar="NAME", help="Only the records of this release.")] = None,
    freeze: Annotated[
        bool, Option("--freeze", help="Make the records the reference for drift, and end.")
    ] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Watch production: objectives, drift and alerts."""
    from contextlib import ExitStack
    from time import time

    from gatewright.cli.display import show
    from gatewright.cli.process import on_interrupt
    from gatewright.core.errors import EvidenceError, GatewrightError, InputError
    from gatewright.experiment.workspace import Workspace
    from gatewright.monitor import status
    from gatewright.monitor.rounds import Monitor
    from gatewright.monitor.watch import Watch
    from gatewright.suite.environment import Environment
    from gatewright.suite.settings import Suite

    if release is not None and not release.strip():
        raise InputError("--release", "this is empty", "Name a release, as the records do.")
    scope = status.Scope(None if since is None else _moment(since), release)
    if scope != status.EVERYTHING and not (once or freeze):
        raise InputError("monitor", "--since and --release are for one look", "Add --once or --freeze.")
    on_interrupt(lambda: False)
    environment = Environment()
    try:
        loaded = Suite.load(suite_at(suite), environment)
        with Workspace(loaded.section.folder, db) as workspace, ExitStack() as cleanup:
            watch = Watch(loaded, workspace, cleanup)
            rounds = Monitor(watch, scope, file, once=once or freeze)
            if freeze:
                if problems := rounds.gather().problems:
                    raise EvidenceError(
                        "--freeze", " ".join(problems), "Nothing was frozen. Remove the cause."
                    )
                records = status.freeze(watch, time(), scope).records
                show({"records": records}, [f"Froze a reference of {records:,} records."], as_json=as_json)
            elif once:
                _show(done := rounds.round(), as_json)
                raise SystemExit(done.exit_code)
            else:
                _keep_watch(rounds, watch.settings.interval, as_json)
    except GatewrightError as error:
        raise error.redacted(environment.redactor().message) from None


def _keep_watch(rounds: "Monitor", interval: float, as_json: bool) -> None:
    """Shows a round that differs from the one before. An outage of the store does not end the watch."""
    from time import sleep

    from gatewright.cli.display import show_error
    from gatewright.core.errors import EvidenceError

    before = None
    while True:
        try:
            done = rounds.round()
        except EvidenceError as error:
            show_error(error)
        else:
            state = [(each.title, each.standing) for each in done.status.findings], done.gathered.problems
            if state != before or done.alerts:
                _show(done, as_json, compact=True)
            before = state
        sleep(interval)


def _show(done: "Round", as_json: bool, *, compact: bool = False) -> None:
    import sys

    from msgspec import to_builtins

    from gatewright.cli.display import show
    from gatewright.core.text import json_line
    from gatewright.monitor.summary import round_lines

    data = {
        "exit_code": done.exit_code,
        **to_builtins(done.status),
        **vars(done.gathered),
        "alerts": done.alerts,
    }
    if as_json and compact:
        sys.stdout.buffer.write(json_line(data) + b"\n")
    else:
        show(data, round_lines(done), as_json=as_json)
    sys.stdout.flush()


def _moment(text: str) -> float:
    import re
    from datetime import UTC, datetime
    from time import time

    from gatewright.core.errors import InputError
    from gatewright.suite.monitor import PERIOD, seconds

    if re.fullmatch(PERIOD, text):
        return time() - seconds(text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            "--since", f"{text!r} is not a time", "Write 15m, 2h, 7d or 2026-11-30T14:05:00Z."
        ) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
