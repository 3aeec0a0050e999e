"""The few cases that summaries quote, picked while a run streams past."""

from dataclasses import dataclass

from gatewright.core.case import Case
from gatewright.core.result import Result
from gatewright.core.text import as_text
from gatewright.core.trial import BASELINE, CANDIDATE, Trial

MAX_EXAMPLES = 10


@dataclass(frozen=True)
class Example:
    """A case with one trial of each side: the chosen candidate's worst, and the baseline's best."""

    case: Case
    trials: dict[str, Trial]

    @property
    def fault(self) -> str:
        """Why the candidate's trial was not accepted."""
        trial = self.trials[CANDIDATE]
        if trial.error:
            return trial.error
        notes = trial.notes or {}
        failed = [name for name, passed in trial.passed.items() if passed is False]
        return "; ".join(f"{name}: {notes[name]}" if name in notes else name for name in failed)

    @property
    def texts(self) -> dict[str, str]:
        """What there is to quote, by heading. Cases from score files have nothing."""
        values = {"Input": self.case.input, "Expected": self.case.expected}
        for arm, trial in self.trials.items():
            values[arm.capitalize()] = trial.output
            values[f"{arm.capitalize()} error"] = trial.error
        return {heading: as_text(value) for heading, value in values.items() if value is not None}


class Highlights:
    """The cases that dropped most or, without a baseline, the first that were not accepted."""

    def __init__(self, result: Result) -> None:
        worse = result.comparison.worse[:MAX_EXAMPLES] if result.comparison else []
        self._picked: dict[str, Example | None] = dict.fromkeys(change.case_id for change in worse)
        self._arms = {BASELINE: BASELINE, CANDIDATE: result.candidate_arm}
        self._compared = result.comparison is not None
        self.not_accepted = 0

    def add_failed(self, case: Case, trials: list[Trial]) -> None:
        self.not_accepted += 1
        if not self._compared and len(self._picked) < MAX_EXAMPLES:
            self._picked[case.id] = self._example(case, trials)

    def add_worse(self, case: Case, trials: list[Trial]) -> None:
        if case.id in self._picked:
            self._picked[case.id] = self._example(case, trials)

    @property
    def examples(self) -> list[Example]:
        return [example for example in self._picked.values() if example]

    def _example(self, case: Case, trials: list[Trial]) -> Example:
        telling = {}
        for side, arm in self._arms.items():
            if own := [trial for trial in trials if trial.arm == arm]:
                telling[side] = (
                    min(own, key=_worst_first) if side == CANDIDATE else max(own, key=_known_quality)
                )
        return Example(case, telling)


def _worst_first(trial: Trial) -> tuple[bool, bool, float]:
    return trial.accepted is not False, trial.quality is None, trial.quality or 0


def _known_quality(trial: Trial) -> float:
    return -1 if trial.quality is None else trial.quality
