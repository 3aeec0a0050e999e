"""A whole run, as reports read it, whether it comes from the store or from score files."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from gatewright.core.case import Case
from gatewright.core.result import Result
from gatewright.core.trial import Trial


@dataclass(frozen=True)
class RunRecord:
    """`cases()` streams each case that has a trial, in dataset order, with its trials by arm and repeat.

    `questions()`, for a run that another store can import, streams those cases' digests.
    """

    result: Result
    manifest: dict[str, Any]
    cases: Callable[[], Iterable[tuple[Case, list[Trial]]]] = tuple
    questions: Callable[[], Iterable[str]] | None = None
