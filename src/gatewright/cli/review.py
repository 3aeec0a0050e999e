"""`gatewright review`: fill the queue, and use what people decided. They decide in `gatewright serve`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from gatewright.cli.options import Db, Json
from gatewright.suite.location import DEFAULT_SUITE, suite_at

if TYPE_CHECKING:
    from gatewright.review.desk import Desk

app = Typer(no_args_is_help=True, help="Send answers to people, and use their labels.")
_Suite = Annotated[Path, Option("--suite", metavar="SUITE", help="The suite whose queue it is.")]


@app.command()
def add(
    run_id: Annotated[str, Argument(metavar="[RUN_ID]", help="A stored run.")] = "last",
    only: Annotated[Literal["all", "failed", "worse"], Option(help="Which cases to draw from.")] = "all",
    cases: Annotated[int, Option(metavar="N", help="At most this many cases.")] = 50,
    suite: _Suite = DEFAULT_SUITE,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Queue a sample of a run's answers, of every arm."""
    from gatewright.cli.display import show
    from gatewright.core.numbers import count
    from gatewright.review.from_runs import queue_run
    from gatewright.store import Runs

    with _desk(suite, db) as desk:
        added = queue_run(Runs(desk.database).of_suite(run_id, desk.name), only, cases)
    line = f"Queued {count(added, 'new answer')}. Review them in: gatewright serve"
    show({"added": added}, [line], as_json=as_json)


@app.command()
def status(suite: _Suite = DEFAULT_SUITE, db: Db = None, as_json: Json = False) -> None:
    """Show the queue, the decisions, and how well reviewers agree."""
    from msgspec import to_builtins

    from gatewright.cli.display import show
    from gatewright.core.numbers import score
    from gatewright.review.summary import summarise

    with _desk(suite, db) as desk:
        counts, summary = desk.counts(), summarise(desk)
    lines = [f"{counts['open']:,} open, {counts['decided']:,} decided."]
    for title, tally in (("Decisions", summary.actions), ("Reasons", summary.reasons)):
        lines += [f"{title}: {', '.join(f'{name} {n:,}' for name, n in tally.items())}."] if tally else []
    for pair in summary.agreement:
        agreed, kappa = (score(each.value if each else None) for each in (pair.agreed, pair.kappa))
        lines.append(
            f"{' and '.join(pair.reviewers)}: {pair.items:,} items, agreement {agreed}, kappa {kappa}."
        )
    show(counts | to_builtins(summary), lines, as_json=as_json)


@app.command()
def export(
    file: Annotated[Path, Argument(help="The CSV file to write.")],
    suite: _Suite = DEFAULT_SUITE,
    db: Db = None,
) -> None:
    """Write a row for each decision."""
    from gatewright.cli.display import show_lines
    from gatewright.files.writing import replace_text
    from gatewright.review.exports import csv_lines

    _require_suffix(file, ".csv")
    with _desk(suite, db) as desk:
        lines = list(csv_lines(desk.decided(), desk.settings.rubric))
    replace_text(file, "".join(lines))
    show_lines([f"Decisions written to {file}: {len(lines) - 1:,}."])


@app.command()
def labels(
    file: Annotated[Path, Argument(help="The JSON Lines file to write.")],
    check: Annotated[str | None, Option(metavar="NAME", help="Which judge, if there are several.")] = None,
    everything: Annotated[
        bool,
        Option("--all", help="Also those that the judge sent to review, to tune it on."),
    ] = False,
    suite: _Suite = DEFAULT_SUITE,
    db: Db = None,
) -> None:
    """Write people's labels as `gatewright calibrate` reads them."""
    from gatewright.cli.display import show_lines
    from gatewright.core.text import json_line
    from gatewright.files.writing import replace_text
    from gatewright.review.labels import labels_for

    _require_suffix(file, ".jsonl")
    with _desk(suite, db) as desk:
        found = labels_for(desk, check)
    rows = [label.row for label in found if everything or not label.chosen_by_judge]
    replace_text(file, "".join(json_line(row).decode() + "\n" for row in rows))
    then = f"gatewright calibrate {file} --suite {suite}" if rows else "review answers in gatewright serve"
    lines = [f"Labels written: {len(rows):,}. Next: {then}"]
    if left_out := len(found) - len(rows):
        why = "The judge sent them to review, so they would skew its figures"
        lines.append(f"Left out: {left_out:,}. {why}. To tune it on them, add --all.")
    show_lines(lines)


@app.command("to-cases")
def to_cases(
    critical: Annotated[bool, Option("--critical", help="A run that fails one of them is REJECT.")] = False,
    suite: _Suite = DEFAULT_SUITE,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Add the production answers and drafts that people rejected or rewrote to the dataset."""
    from gatewright.cli.display import show
    from gatewright.review.to_cases import add_cases, failures

    with _desk(suite, db) as desk:
        added = add_cases(desk, failures(desk), critical=critical)
    show(added, added.lines(), as_json=as_json)


@contextmanager
def _desk(suite: Path, db: str | None) -> Iterator["Desk"]:
    from gatewright.experiment.workspace import Workspace
    from gatewright.review.desk import Desk
    from gatewright.suite.environment import Environment
    from gatewright.suite.settings import Suite

    loaded = Suite.load(suite_at(suite), Environment(offline=True))
    with Workspace(loaded.section.folder, db) as workspace:
        yield Desk(workspace.database, loaded)


def _require_suffix(file: Path, suffix: str) -> None:
    from gatewright.core.errors import InputError

    if file.suffix.lower() != suffix:
        raise InputError(str(file), f"this writes a {suffix} file", f"Name it {file.with_suffix(suffix)}.")
