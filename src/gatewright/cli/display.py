"""What commands print. Results go to standard output; errors and progress to standard error."""

import os
import sys
import traceback
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NoReturn

import msgspec

from gatewright.core.errors import GatewrightError
from gatewright.core.text import json_line
from gatewright.files.text import shown
from gatewright.reports import literal, summary_lines
from gatewright.suite.environment import Environment

if TYPE_CHECKING:
    from gatewright.experiment.outcome import Outcome


def finish(outcome: "Outcome", *, as_json: bool) -> NoReturn:
    show_outcome(outcome, as_json=as_json)
    raise SystemExit(int(outcome.result.exit_code))


def show_outcome(outcome: "Outcome", *, as_json: bool) -> None:
    if outcome.error:
        show_error(outcome.error)
    if as_json:
        show_json(outcome.result)
    elif outcome.folder and not outcome.error:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        print(*summary_lines(outcome.result, colour=colour, highlights=outcome.highlights), sep="\n")
        print(f"\nReport: {literal(shown(outcome.folder / 'report.html'))}")


def show(value: Any, lines: Iterable[str], *, as_json: bool) -> None:
    """What a command has to report, for a program or for a person."""
    if as_json:
        show_json(value)
    else:
        show_lines(lines)


def show_lines(lines: Iterable[str]) -> None:
    """No line can move the cursor or forge another."""
    print(*map(literal, lines), sep="\n")


def show_json(value: Any) -> None:
    """As UTF-8, whatever the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(json_line(value), indent=2) + b"\n")


def show_error(error: GatewrightError) -> None:
    redact = Environment().redactor().text
    print(literal(redact(f"error: {error.headline}")), file=sys.stderr)
    if error.fix:
        print(f"  {literal(redact(error.fix))}", file=sys.stderr)


def show_crash(error: Exception) -> None:
    trace = Environment().redactor().text("".join(traceback.format_exception(error)))
    print(*map(literal, trace.splitlines()), sep="\n", file=sys.stderr)
    print("error: this is a fault in Gatewright, and there is no result. Please report it.", file=sys.stderr)
