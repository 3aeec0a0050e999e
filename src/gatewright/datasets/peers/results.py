"""What the readers of other tools' files share: naming cases, and choosing among a file's sets of scores."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

from gatewright.core.digest import digest
from gatewright.core.errors import EvidenceError, InputError
from gatewright.core.text import shortened, well_formed
from gatewright.datasets.scores import ScoreRow
from gatewright.files.json_data import json_data
from gatewright.files.text import shown

_HINT_CHARS, _DIGEST_CHARS, _ERROR_CHARS, _LISTED_CHOICES = 40, 12, 200, 20


@dataclass(frozen=True)
class Results:
    """Two files compare only if `scored_by` is the same."""

    cases: dict[str, list[ScoreRow]]
    scored_by: str


@dataclass(frozen=True)
class Reading:
    path: Path
    choices: Sequence[str]
    redact: Callable[[str], str]

    @property
    def name(self) -> str:
        return shown(self.path)

    def case_id(self, hint: str, content: Any) -> str:
        """From a case's content, so that its position does not matter. People know it by the `hint`."""
        short = digest(json_data(content, self.name, nan_is_null=True))[:_DIGEST_CHARS]
        return f"{self._line(hint, _HINT_CHARS)} ({short})".lstrip()

    def missing(self, why: str) -> ScoreRow:
        return ScoreRow(None, error=self._line(why, _ERROR_CHARS))

    def unfinished(self, sign: str, fix: str) -> EvidenceError:
        return EvidenceError(self.name, f"this is not a whole result: {sign}", fix)

    def undecided(self, what: str, options: Iterable[str], example: str) -> InputError:
        """For when the choices fit several of the options, or none."""
        listed = [self._line(option, _ERROR_CHARS) for option in options]
        more = "; and more" if len(listed) > _LISTED_CHOICES else ""
        given = "".join(f"#{choice}" for choice in self.choices)
        problem = f"{given} does not name exactly one {what}" if given else f"there is more than one {what}"
        fix = f"Choose one, as in {self.path.name}#{example}. There are: "
        return InputError(self.name, problem, f"{fix}{'; '.join(listed[:_LISTED_CHOICES])}{more}.")

    def _line(self, text: str, length: int) -> str:
        return shortened(" ".join(self.redact(well_formed(text)).split()), length)


def amount(value: Any) -> float | None:
    """A cost or a duration, if it is known."""
    return float(value) if type(value) in (int, float) and 0 <= value < inf else None
