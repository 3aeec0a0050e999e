"""`release`: blue-green, behind nginx."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from gatewright.cli.options import Db, Json, PipelinePath


def release(
    dry_run: Annotated[bool, Option("--dry-run", help="Check the evidence, and show the plan.")] = False,
    preview: Annotated[bool, Option("--preview", help="Start the idle colours, and do not switch.")] = False,
    rollback: Annotated[bool, Option("--rollback", help="Go back to before the last release.")] = False,
    everything: Annotated[bool, Option("--all", help="Release the unchanged services too.")] = False,
    evidence: Annotated[
        list[Path] | None,
        Option(metavar="DIR", exists=True, file_okay=False, help="Artifacts of runs and tests. May repeat."),
    ] = None,
    config: PipelinePath = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Release the changed services blue-green, if the tests and verdicts for this commit allow it."""
    import sys

    from msgspec import to_builtins

    from gatewright.ci.pipeline import Pipeline
    from gatewright.cli.display import show_error, show_json
    from gatewright.cli.process import on_interrupt
    from gatewright.core.errors import GatewrightError, InputError
    from gatewright.release.refusal import Refusal
    from gatewright.release.releasing import Options, Releaser
    from gatewright.reports import literal

    if rollback and (preview or everything):
        raise InputError("--rollback", "this does not go with --preview or --all", "Leave one out.")
    pipeline = Pipeline.load(config)
    redact = pipeline.redactor().text

    def say(line: str) -> None:
        # A closed terminal must not stop the way back.
        with suppress(OSError):
            print(literal(redact(line)), file=sys.stderr if as_json else sys.stdout, flush=True)

    on_interrupt(lambda: False)
    options = Options(dry_run, preview, rollback, everything, [each.resolve() for each in evidence or ()], db)
    try:
        outcome = Releaser(pipeline, options, say).run()
    except Refusal as refusal:
        show_error(GatewrightError("", redact(refusal.problem)))
        for line in redact(refusal.fix).splitlines():
            print(f"  {literal(line)}", file=sys.stderr)
        raise SystemExit(refusal.exit_code) from None
    except GatewrightError as error:
        raise error.redacted(redact) from None
    show_json(to_builtins(outcome)) if as_json else say(outcome.summary)
