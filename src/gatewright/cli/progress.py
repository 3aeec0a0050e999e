"""A progress bar on a terminal, and a plain line now and then anywhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gatewright.experiment.running.execution import Progress

_LINE_SECONDS = 10


@contextmanager
def progress_display() -> Iterator[Callable[["Progress"], None]]:
    if sys.stderr.isatty():
        with _bar() as show:
            yield show
    else:
        yield _Lines()


def _figures(progress: "Progress", seconds: float) -> str:
    rate = f"{progress.done / max(seconds, 0.001):,.1f}/s"
    spend = "cost unknown" if progress.spent_usd is None else f"${progress.spent_usd:,.4f} spent"
    failed = [f"{progress.failed:,} failed"] if progress.failed else []
    total = "" if progress.total is None else f"/{progress.total:,}"
    return ", ".join([f"{progress.done:,}{total} trials", rate, spend, *failed])


class _Lines:
    def __init__(self) -> None:
        self._started = self._shown = 0.0
        self._task = ""

    def __call__(self, progress: "Progress") -> None:
        now = monotonic()
        if progress.task != self._task:
            self._task, self._started, self._shown = progress.task, now, now
            total = "as many as there is time for" if progress.total is None else f"{progress.total:,}"
            print(f"{progress.task}: {total}", file=sys.stderr, flush=True)
        elif now - self._shown >= _LINE_SECONDS:
            self._shown = now
            print(_figures(progress, now - self._started), file=sys.stderr, flush=True)


@contextmanager
def _bar() -> Iterator[Callable[["Progress"], None]]:
    from rich import progress as rich
    from rich.console import Console

    columns = (rich.BarColumn(), rich.TextColumn("{task.description}"), rich.TimeRemainingColumn())
    with rich.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        tasks: dict[str, rich.TaskID] = {}

        def show(progress: "Progress") -> None:
            if progress.task not in tasks:
                tasks[progress.task] = bar.add_task("", total=progress.total)
            figures = _figures(progress, bar.tasks[-1].elapsed or 0)
            bar.update(
                tasks[progress.task], completed=progress.done, total=progress.total, description=figures
            )
            bar.refresh()

        yield show
