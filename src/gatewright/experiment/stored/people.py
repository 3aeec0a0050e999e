"""Where a run meets people: the answers that it sends to review, and the labels that a rescore takes back."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from gatewright.checks import Criterion, ModelCheck
from gatewright.core.case import Case
from gatewright.core.failure import EXTERNAL
from gatewright.core.numbers import count, score
from gatewright.core.result import Decision
from gatewright.core.review import APPROVED, Item, judgements_of, subject_key, subject_of
from gatewright.core.trial import BASELINE, Trial
from gatewright.policy import HUMAN
from gatewright.store import StoredRun
from gatewright.store.reviews import enqueue

_OVERRULED = "People's rating stands"


def queue(run: StoredRun, chosen: Iterable[tuple[Case, Trial, str]]) -> int:
    """Each with the cause for which it was chosen. Returns how many were not in the queue yet."""
    checks = run.manifest["checks"]
    # A judge that only some cases bring has no digest in the manifest.
    judges = {name: checks.get(name, {}).get("contents", {}).get("judge") for name in run.manifest["judges"]}
    items = [
        Item(
            suite=run.result.name,
            source="run",
            id=case.id,
            cause=cause,
            input=case.input,
            output=trial.output,
            context=trial.context,
            expected=case.expected,
            metadata=case.metadata,
            split=case.split,
            subject=subject_key(subject_of(case.metadata)),
            # Where people have rated it, its scores are theirs.
            judgements={} if trial.ratings else judgements_of(trial, judges),
            run_id=run.result.run_id,
            arm=trial.arm,
            repeat=trial.repeat,
        )
        for case, trial, cause in chosen
        if trial.status == "success" and case.input is not None
    ]
    with run.database.write() as connection:
        # In the run's order, an item's place would give away its arm.
        return enqueue(connection, sorted(items, key=lambda item: item.key))


def answers(run: StoredRun, cause_of: Callable[[Trial], str | None]) -> Iterator[tuple[Case, Trial, str]]:
    return (
        (case, each, cause) for case, trials in run.cases() for each in trials if (cause := cause_of(each))
    )


def send_to_review(run: StoredRun, decision: Decision) -> list[str]:
    """Queues what the decision still needs of people, and returns the notes on it."""
    awaited = any(gate.passed is None and gate.name.startswith(HUMAN) for gate in decision.gates)
    judges = run.manifest["judges"]
    if not (awaited or (judges and decision.missing_evidence)):
        return []

    def cause_of(trial: Trial) -> str | None:
        if awaited and trial.arm != BASELINE and not trial.ratings:
            return "promotion"
        # After an outage it is for `--resume` to ask the judge again.
        heard = trial.judge_attempts and trial.judge_attempts[-1].error_category not in EXTERNAL
        return "no verdict" if heard and any(trial.scores.get(name, 0) is None for name in judges) else None

    added = queue(run, answers(run, cause_of))
    if not (added or awaited):
        return []
    sent = f"Sent to review: {count(added, 'answer')}" if added else "Its answers are in the review queue"
    return [
        f"{sent}. Label them in `gatewright serve`, "
        f"then finish the decision with `gatewright rescore {run.result.run_id}`."
    ]


def overrule(trial: Trial, criteria: Mapping[str, Criterion], ratings: dict[str, float]) -> None:
    """A dimension with a judge's name replaces that judge's score; otherwise the decision does."""
    trial.ratings = ratings
    for name, criterion in criteria.items():
        check = criterion.check
        if isinstance(check, ModelCheck) and (name in ratings or check.grades_the_answer):
            before, rating = trial.scores[name], ratings.get(name, ratings[APPROVED])
            if before != rating:
                judged = "" if before is None else f", in place of {score(before)}"
                trial.scores[name] = rating
                trial.notes = (trial.notes or {}) | {name: f"{_OVERRULED}{judged}."}
                trial.labels = _with_label(trial.labels or {}, name, check.label_for(rating))


def _with_label(labels: dict[str, str], name: str, label: str | None) -> dict[str, str]:
    others = {check: each for check, each in labels.items() if check != name}
    return others | {name: label} if label else others
