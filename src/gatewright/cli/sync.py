"""`sync`: sends what waits in the outbox, and shows what is left."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from gatewright.cli.options import Db, Json

if TYPE_CHECKING:
    from gatewright.tracing.backlog import Delivery

_DAY_SECONDS = 86_400


def sync(
    timeout: Annotated[
        int, Option(metavar="SECONDS", min=1, max=_DAY_SECONDS, help="How long to keep trying.")
    ] = 90,
    status: Annotated[bool, Option("--status", help="Show the backlog, and send nothing.")] = False,
    redirect: Annotated[
        bool, Option("--redirect", help="Also send what was queued for another address or project.")
    ] = False,
    discard: Annotated[bool, Option("--discard", help="Give up on the backlog, and send nothing.")] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Send the traces and scores that are pending. Exit 3 if any are left."""
    from gatewright.cli.display import show
    from gatewright.cli.process import on_interrupt
    from gatewright.core.errors import InputError
    from gatewright.core.result import ExitCode
    from gatewright.experiment.workspace import Workspace
    from gatewright.store.outbox import Outbox
    from gatewright.tracing.backlog import Delivery, deliver, give_up

    if status + redirect + discard > 1:
        raise InputError("sync", "--status, --redirect and --discard exclude each other", "Give one.")
    on_interrupt(lambda: False)
    with Workspace.nearest(db) as workspace:
        outbox = Outbox(workspace.database)
        if not outbox.newest():
            workspace.runs.get("last", "sync")  # in the wrong folder, an empty store must not pass
        if status:
            delivery = Delivery(backlog=outbox.backlog())
        elif discard:
            delivery = give_up(workspace.database)
        else:
            delivery = deliver(workspace.database, timeout, redirect=redirect)
    done = f"discarded: {delivery.discarded:,}" if discard else f"sent: {delivery.sent:,}"
    heading = [] if status else [f"Spans and scores {done}."]
    show(delivery, heading + _backlog_lines(delivery), as_json=as_json)
    raise SystemExit(int(ExitCode.INSUFFICIENT if delivery.backlog else ExitCode.OK))


def _backlog_lines(delivery: "Delivery") -> list[str]:
    lines = []
    for each in delivery.backlog:
        owner = f"run {each.run_id}" if each.run_id else "no run"
        lines.append(f"{each.destination}, {owner}: {each.pending:,} pending, {each.rejected:,} rejected.")
        lines += [f"  {each.error}"] if each.error else []
    if any(each.rejected for each in delivery.backlog):
        lines.append("What was rejected is not sent again. --discard clears the backlog.")
    lines += delivery.obstacles
    if not delivery.backlog:
        lines.append("Nothing is pending.")
    return lines
