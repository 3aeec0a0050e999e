"""Failed and missing trials by cause, in bounded memory and whatever order they arrive in."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gatewright.core.result import Problem
from gatewright.core.text import shortened

MAX_LISTED_CASES = 50
_MAX_MESSAGE_CHARS = 500


@dataclass(slots=True)
class _Cause:
    example: tuple[str, str]
    count: int = 0
    case_ids: set[str] = field(default_factory=set)


class ProblemLog:
    def __init__(self) -> None:
        self._causes: dict[str, _Cause] = {}

    def add(self, category: str, case_id: str, message: str, count: int = 1) -> None:
        example = (case_id, shortened(message, _MAX_MESSAGE_CHARS))
        cause = self._causes.get(category) or self._causes.setdefault(category, _Cause(example))
        cause.example = min(cause.example, example)
        cause.count += count
        cause.case_ids.add(case_id)
        if len(cause.case_ids) > 4 * MAX_LISTED_CASES:
            cause.case_ids = set(_first(cause.case_ids))

    def problems(self, arm: str) -> list[Problem]:
        return [
            Problem(
                arm=arm,
                category=category,
                count=cause.count,
                message=cause.example[1],
                case_ids=_first(cause.case_ids),
            )
            for category, cause in sorted(self._causes.items())
        ]


def _first(case_ids: Iterable[str]) -> list[str]:
    return sorted(case_ids)[:MAX_LISTED_CASES]
