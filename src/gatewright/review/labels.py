"""People's decisions as labels for a judge: in a file for `calibrate`, or beside its stored verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gatewright.checks.judge.check import Judge
from gatewright.core.errors import InputError, did_you_mean
from gatewright.core.review import APPROVED, CHOSEN_BY_JUDGE, Item, Judgement, ratings_of
from gatewright.review.desk import Desk


@dataclass(frozen=True)
class Label:
    """`human` is pass or fail as the judge means them. `said` is its verdict, if by today's settings."""

    number: int
    item: Item
    human: bool
    said: Judgement | None
    negated: bool

    @property
    def chosen_by_judge(self) -> bool:
        """Such answers hold none of the judge's misses, so with them it would seem to miss fewer."""
        return self.item.cause in CHOSEN_BY_JUDGE

    @property
    def judge(self) -> bool | None:
        return None if self.said is None or self.said.passed is None else self.said.passed != self.negated

    @property
    def row(self) -> dict[str, Any]:
        item, words = self.item, {True: "pass", False: "fail", None: ""}
        row = {"id": item.id, "review_item": self.number, "input": item.input, "output": item.output}
        extras = {
            "context": item.context or None,
            "expected": item.expected,
            "metadata": item.metadata or None,
        }
        if self.said:
            extras |= {"judge": words[self.judge], "reason": self.said.reason}
        given = {name: value for name, value in extras.items() if value is not None}
        return row | {"human": words[self.human]} | given


def judges_of(desk: Desk) -> dict[str, Judge]:
    with desk.checklist() as checklist:
        return {name: each.check for name, each in checklist.shared.items() if isinstance(each.check, Judge)}


def labels_for(desk: Desk, check: str | None) -> list[Label]:
    judges = judges_of(desk)
    if check is None and len(judges) > 1:
        raise InputError("--check", "the suite has several judges", f"Choose one of: {', '.join(judges)}.")
    if check is not None and check not in judges:
        raise InputError("--check", f"there is no judge {check!r}", did_you_mean(check, judges))
    name = check or next(iter(judges), "")
    return [label for label in labels(desk, name, judges.get(name)) if label.item.output is not None]


def labels(desk: Desk, name: str, judge: Judge | None) -> Iterator[Label]:
    """Left out are the `test` split, which nothing may be tuned on, and answers on which reviewers differ."""
    seen, negated = set(), judge is not None and judge.negated
    for entry in desk.decided():
        item, ratings = entry.item, (ratings_of([review]) for review in entry.reviews)
        verdicts = {each.get(name, each[APPROVED]) == 1 for each in ratings}
        # Pruned answers are all alike, and still count by their verdicts.
        answer = (item.id, entry.reviews[0].hash_before) if item.output is None else item.answer
        if item.split == "test" or len(verdicts) != 1 or answer in seen:
            continue
        seen.add(answer)
        said = item.judgements.get(name)
        todays = said if judge and said and said.judge == judge.digest else None
        yield Label(entry.number, item, verdicts.pop() != negated, todays, negated)
