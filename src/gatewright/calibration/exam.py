"""What a suite's judge will be asked about, chosen and validated before the first call."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from gatewright.calibration.label_file import Entry, LabelFile
from gatewright.calibration.measuring import LabelPair
from gatewright.calibration.vocabulary import Vocabulary
from gatewright.checks import Checklist, Criterion, Score, Unscored
from gatewright.checks.judge.check import Judge
from gatewright.core.answer import Answer, Turn
from gatewright.core.case import Case
from gatewright.core.digest import digest
from gatewright.core.errors import InputError, did_you_mean
from gatewright.core.text import as_text, nfc
from gatewright.datasets import Dataset
from gatewright.files.layout import simplified
from gatewright.files.values import BadValueError, json_cell, quoted
from gatewright.runner.conversation import script_of, user_turns
from gatewright.suite.section import Section
from gatewright.targets.answers import settled


@dataclass(frozen=True)
class Question:
    """`pair` still lacks the judge's half."""

    case: Case
    answer: Answer
    pair: LabelPair


class Exam:
    """`left_out` counts, by cause, the rows that this judge may not or would not be asked about."""

    def __init__(
        self, file: LabelFile, dataset: Dataset, checklist: Checklist, checks: Section, name: str | None
    ) -> None:
        self._file, self._dataset, self._checklist = file, dataset, checklist
        self._positions = {case_id: position for position, case_id in enumerate(dataset.ids)}
        self._test_inputs = {
            _essence(dataset[at].input) for at, split in enumerate(dataset.splits) if split == "test"
        }
        self._cases = [self._case_of(entry) for entry in file.entries]
        self.name, self.criterion, self.judge = self._choose(name, checks)
        self.vocabulary = self._vocabulary()
        self.left_out: Counter[str] = Counter()

    def pairs(self) -> list[LabelPair]:
        """With the file's own `judge` labels."""
        return self._not_empty([pair for _, _, pair in self._usable()])

    def questions(self) -> list[Question]:
        answers, questions = self._file.answers(), []
        for number, case, pair in self._usable():
            try:
                answer = self._answer_for(case, answers[number])
            except InputError as error:
                problem = error.problem + (f" (at {error.where})" if error.where else "")
                raise InputError(pair.where, problem, error.fix) from None
            except BadValueError as error:
                raise error.at(pair.where) from None
            if isinstance(answer, Answer):
                questions.append(Question(case, answer, pair))
            else:
                self.left_out[answer] += 1
        return self._not_empty(questions)

    def says_yes(self, passed: bool) -> bool:
        """People answer the rubric as the judge does, so `negate` is undone."""
        return passed != self.judge.negated

    def _case_of(self, entry: Entry) -> Case:
        """The file's values, over those of the dataset's case if it is the same case."""
        at = self._positions.get(entry.id)
        known = Case(entry.id) if at is None else self._dataset[at]
        marked = any(
            (simplified(key), as_text(value).strip().lower()) == ("split", "test")
            for key, value in entry.metadata.items()
        )
        held_out = marked or known.split == "test" or _essence(entry.input) in self._test_inputs
        if entry.input is not None and _essence(entry.input) != _essence(known.input):
            known = Case(entry.id, entry.input)
        return replace(
            known,
            expected=known.expected if entry.expected is None else entry.expected,
            metadata=known.metadata | entry.metadata,
            split="test" if held_out else None,
        )

    def _choose(self, name: str | None, checks: Section) -> tuple[str, Criterion, Judge]:
        judges = {key: {judge.digest: (each, judge)} for key, each, judge in _judges(self._checklist.shared)}
        shared = list(judges)
        for case in self._cases:
            for key, each, judge in _judges(self._checklist.for_case(case)) if case.checks else ():
                judges.setdefault(key, {}).setdefault(judge.digest, (each, judge))
        if not judges:
            raise checks.error("the suite has no `judge` check", "Add one, or leave out --suite.")
        if name is None:
            name, *others = shared or judges
            if others:
                fix = f"Choose one with --check: {', '.join([name, *others])}."
                raise checks.error("the suite has several judges", fix)
        if name not in judges:
            raise InputError("--check", f"there is no judge {name!r}", did_you_mean(name, judges))
        if len(judges[name]) > 1:
            fix = "Give each its own `name`, or write one rubric with {{ metadata.… }} for what differs."
            raise InputError("--check", f"the cases have different judges named {name!r}", fix)
        return name, *next(iter(judges[name].values()))

    def _vocabulary(self) -> Vocabulary:
        def meaning(value: float) -> bool:
            score = self.criterion.settle(Score(value))
            return self.says_yes(isinstance(score, Score) and self.criterion.passes(score.value))

        scores = self.judge.label_scores
        if len({*map(meaning, scores.values() or (0, 1))}) < 2:
            problem = (
                f"at the threshold {self.criterion.threshold:g}, all that this judge can say means the same"
            )
            raise self.criterion.section.error(problem, "Set a `threshold` that parts passing from failing.")
        return Vocabulary({label: meaning(score) for label, score in scores.items()})

    def _usable(self) -> Iterator[tuple[int, Case, LabelPair]]:
        for number, (entry, case) in enumerate(zip(self._file.entries, self._cases, strict=True)):
            if case.split == "test":
                self.left_out["in the test split"] += 1
            elif case.input is not None and self.name not in self._checklist.for_case(case):
                self.left_out["the check does not apply"] += 1
            else:
                yield number, case, replace(entry, metadata=case.metadata).pair(self.vocabulary)

    def _answer_for(self, case: Case, given: Answer) -> Answer | str:
        """The answer as a run would hand it to the judge, or why a run would not."""
        if case.input is None:
            problem = f"the row has no input, and {self._dataset.name} has no case {quoted(case.id)}"
            raise InputError("", problem, "Correct the id, or add an `input` column.")
        if not isinstance(answer := settled(self._with_turns(case, given)), Answer):
            return "no answer to judge"
        self.criterion.validate(case, len(answer.turns) or 1)
        if isinstance(focused := self.criterion.focus(answer), Score):
            return focused.note
        if isinstance(self.judge.request(focused, case), Unscored):
            raise InputError("", "this rubric needs a context, and there is none", "Add a `context` column.")
        return answer

    def _with_turns(self, case: Case, answer: Answer) -> Answer:
        if (script := script_of(case.input)) is None:
            return answer
        asked, replies, example = user_turns(script), answer.output, '["first reply", "second reply"]'
        if self._file.is_table and replies.lstrip().startswith('["'):
            replies = json_cell(replies, "output", example)
        replies = replies if isinstance(replies, list) else [replies]
        if not (self.criterion.turn or len(asked)) <= len(replies) <= len(asked):
            problem = f"the conversation has {len(asked)} turns, and `output` gives {len(replies)}"
            raise InputError("", problem, f"List the app's reply to each turn: {example}.")
        return replace(answer, output=replies[-1], turns=list(map(Turn, asked, replies)))

    def _not_empty(self, rows: list[Any]) -> list[Any]:
        if not rows:
            causes = ", ".join(f"{cause} ({number:,})" for cause, number in self.left_out.items())
            fix = "Label answers that this judge would grade, to cases of `dev` or `train`."
            raise InputError(self._file.name, f"every row is left out: {causes}", fix)
        return rows


def _judges(criteria: dict[str, Criterion]) -> Iterator[tuple[str, Criterion, Judge]]:
    return ((name, each, each.check) for name, each in criteria.items() if isinstance(each.check, Judge))


def _essence(input: Any) -> str:
    """The same for an input that a sheet has respaced."""
    return digest(" ".join(nfc(as_text(input)).split()))
