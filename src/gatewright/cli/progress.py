"""A progress bar on a terminal, and a plain line now and then anywhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from gatewright.experiment.execution import Progress

_LINE_SECONDS = 10


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    if sys.stderr.isatty():
        with _bar() as show:
            yield show
    else:
        yield _Lines()


def _figures(progress: Progress, seconds: float) -> str:
    rate = f"{progress.done / max(seconds, 0.001):,.1f}/s"
    spend = "cost unknown" if progress.spent_usd is None else f"${progress.spent_usd:,.4f} spent"
    failed = [f"{progress.failed:,} failed"] if progress.failed else []
    return ", ".join([f"{progress.done:,}/{progress.total:,} trials", rate, spend, *failed])


class _Lines:
    def __init__(self) -> None:
        self._started = self._shown = 0.0

    def __call__(self, progress: Progress) -> None:
        now = monotonic()
        if not self._started:
            self._started = self._shown = now
            print(f"Trials to run: {progress.total:,}", file=sys.stderr, flush=True)
        elif now - self._shown >= _LINE_SECONDS:
            self._shown = now
            print(_figures(progress, now - self._started), file=sys.stderr, flush=True)


@contextmanager
def _bar() -> Iterator[Callable[[Progress], None]]:
    from rich import progress as rich
    from rich.console import Console

    columns = (rich.BarColumn(), rich.TextColumn("{task.description}"), rich.TimeRemainingColumn())
    with rich.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("", start=False, visible=False)

        def show(progress: Progress) -> None:
            bar.start_task(task)
            figures = _figures(progress, bar.tasks[0].elapsed or 0)
            bar.update(task, completed=progress.done, total=progress.total, description=figures, visible=True)
            bar.refresh()

        yield show
