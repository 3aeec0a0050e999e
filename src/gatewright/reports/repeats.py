"""Under load a case may have thousands of trials. These are the ones worth a look."""

from heapq import nlargest, nsmallest
from itertools import chain, zip_longest
from typing import Any

from gatewright.core.trial import Trial
from gatewright.stats.descriptive import mean

MAX_REPEATS = 40


def telling_repeats(trials: list[Trial], candidate: str) -> list[Trial]:
    """From each phase in turn: the candidate's worst, its slowest and its best. Other arms follow suit."""
    phases: dict[str | None, list[Trial]] = {}
    for trial in [each for each in trials if each.arm == candidate] or trials:
        phases.setdefault(trial.phase, []).append(trial)
    rankings = [
        ranking
        for own in phases.values()
        for ranking in (
            nsmallest(MAX_REPEATS, own, key=_merit),
            nlargest(MAX_REPEATS, own, key=lambda trial: trial.latency_ms or 0),
            nlargest(MAX_REPEATS, own, key=_merit),
        )
    ]
    in_turn = (trial.repeat for trial in chain.from_iterable(zip_longest(*rankings)) if trial)
    kept = set(list(dict.fromkeys(in_turn))[:MAX_REPEATS])
    return [trial for trial in trials if trial.repeat in kept]


def of_all_repeats(trials: list[Trial], arms: list[str]) -> dict[str, Any]:
    """What the page cannot work out from some of them."""
    scores = [
        [each.quality for each in trials if each.arm == arm and each.quality is not None] for arm in arms
    ]
    return {"repeats": len({trial.repeat for trial in trials}), "means": list(map(mean, scores))}


def _merit(trial: Trial) -> tuple[bool, bool, float]:
    return trial.accepted is not False, trial.accepted is True, trial.quality or 0
