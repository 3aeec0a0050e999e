"""Runs an evaluation for a test, which passes only if the run would exit 0."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from gatewright.pytest_plugin.lanes import FULL

if TYPE_CHECKING:
    from gatewright.core.errors import GatewrightError
    from gatewright.core.result import Result
    from gatewright.experiment.outcome import Outcome

OUTCOME, REPORT, SPENT = "gatewright.outcome", "gatewright.report", "gatewright.spent_usd"


class LaneRunner:
    """What the `gatewright_lane` fixture gives. `name` is the lane."""

    def __init__(self, test: pytest.Item, name: str) -> None:
        self._test, self.name, self.used = test, name, False

    def evaluate(self, *arguments: Any, **settings: Any) -> "Result":
        """Takes what `gatewright.evaluate` does."""
        from gatewright import evaluate

        with self._failing_on_errors():
            return self._judge_result(evaluate(*arguments, **self._in_lane(settings)), settings)

    async def evaluate_async(self, *arguments: Any, **settings: Any) -> "Result":
        from gatewright import evaluate_async

        with self._failing_on_errors():
            return self._judge_result(await evaluate_async(*arguments, **self._in_lane(settings)), settings)

    def run(self, suite: str | os.PathLike[str], **options: Any) -> "Result":
        """`suite` is relative to the test's file. `options` are those of `gatewright run`."""
        from concurrent.futures import ThreadPoolExecutor

        from gatewright.experiment.run import Experiment, RunOptions

        options["out"] = Path(options["out"]) if options.get("out") else None
        experiment = Experiment.of_file(self._test.path.parent / suite, RunOptions(**self._in_lane(options)))
        # On a thread, because other plugins leave an event loop running on this one.
        with ThreadPoolExecutor(1, "gatewright-run") as pool:
            try:
                outcome = pool.submit(experiment.run).result()
            except BaseException:
                experiment.interrupt()
                raise
        return self._judge(outcome)

    def _in_lane(self, settings: dict[str, Any]) -> dict[str, Any]:
        self.used = True
        if "lane" in settings:
            pytest.fail("a test's lane comes from its marker: leave out `lane`", pytrace=False)
        return settings | {"lane": None if self.name == FULL else self.name}

    @contextmanager
    def _failing_on_errors(self) -> Iterator[None]:
        from gatewright.core.errors import GatewrightError

        try:
            yield
        except GatewrightError as error:
            raise self._failure(error) from None

    def _judge_result(self, result: "Result", settings: dict[str, Any]) -> "Result":
        from gatewright.experiment.outcome import Outcome
        from gatewright.experiment.stored.report import report
        from gatewright.experiment.workspace import Workspace

        folder = Path(result.artifacts).absolute() if result.artifacts else None
        if not result.exit_code:
            return self._judge(Outcome(result, folder))
        # Only the stored run can name the cases that failed.
        with Workspace(Path.cwd(), settings.get("db"), folder) as workspace:
            return self._judge(Outcome(result, folder, report(result.run_id, workspace).highlights))

    def _judge(self, outcome: "Outcome") -> "Result":
        from gatewright.reports import literal, summary_lines

        result, notes = outcome.result, self._test.user_properties
        if result.spent_usd:
            notes.append((SPENT, result.spent_usd))
        if outcome.error:
            raise self._failure(outcome.error)
        lines = summary_lines(result, colour=False, highlights=outcome.highlights)
        notes.append((OUTCOME, lines[0]))
        if outcome.folder:
            notes.append((REPORT, str(outcome.folder / "report.html")))
            lines += ["", f"Report: {literal(str(outcome.folder / 'report.html'))}"]
        if result.exit_code:
            pytest.fail("\n".join(lines), pytrace=False)
        return result

    def _failure(self, error: "GatewrightError") -> BaseException:
        from gatewright.core.errors import InputError
        from gatewright.reports import literal

        word = "INVALID" if isinstance(error, InputError) else "INSUFFICIENT EVIDENCE"
        lines = [literal(line) for line in f"{word}  {error}".split("\n")]
        self._test.user_properties.append((OUTCOME, lines[0]))
        return pytest.fail.Exception("\n".join(lines), pytrace=False)
