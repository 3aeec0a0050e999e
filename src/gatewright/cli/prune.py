"""`prune`: retention by age, and deletion of one subject's content."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from typer import Option

from gatewright.cli.options import Db, Json


def prune(
    older_than: Annotated[
        str | None, Option(metavar="DAYS", help="Content that is older than this, such as 90d.")
    ] = None,
    subject: Annotated[str | None, Option(metavar="ID", help="Content about this person.")] = None,
    yes: Annotated[bool, Option("--yes", help="Remove it. Without this, only show what would go.")] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Remove inputs, answers and notes from the store. Digests, scores and figures stay."""
    from gatewright.cli.display import show
    from gatewright.core.errors import InputError
    from gatewright.core.numbers import count
    from gatewright.experiment.workspace import Workspace
    from gatewright.retention.pruning import Pruning

    if older_than is None and not subject:
        raise InputError("prune", "it is not said what to remove", "Give --older-than, --subject, or both.")
    if subject == "":
        raise InputError("--subject", "it is empty", "Name the person, or leave it out.")
    before = None
    if older_than is not None:
        if not (days := re.fullmatch(r"(\d{1,5}) ?(?:d|days?)?", older_than.strip(), re.IGNORECASE)):
            raise InputError("--older-than", f"{older_than!r} is not a number of days", "Write it like 90d.")
        before = datetime.now(UTC) - timedelta(days=int(days[1]))
    with Workspace.only_one(db) as workspace:
        reach = Pruning(workspace, before, subject).carry_out(remove=yes)
        where = workspace.database.where
    lines = [
        f"{'Removed' if yes else 'Would remove'} from {where} the content of:",
        f"  {count(reach.cases, 'case')} and their trials, in {count(reach.runs, 'run')}",
        f"  {count(reach.production_records, 'production record')}",
        f"  {count(reach.review_items, 'review item')}",
        f"  {count(reach.cached_answers, 'cached answer')}",
    ]
    if not yes:
        lines.append("Nothing has changed. Add --yes to go ahead, which cannot be undone.")
    show(reach, lines, as_json=as_json)
