"""Records as rows. What comes here has been redacted."""

from typing import Any

from gatewright.core.case import Case
from gatewright.core.digest import digest
from gatewright.core.text import json_line
from gatewright.core.trial import Trial

Row = dict[str, Any]


def body(record: object) -> str:
    return json_line(record).decode()


def question_of(case_id: str, input: Any) -> str:
    return digest([case_id, input])


def subject_key(subject: str | None) -> str | None:
    """Finds a person's content without naming the person."""
    return None if subject is None else digest(["subject", subject])


def case_row(run: int, position: int, question: str, case: Case) -> Row:
    return {"run": run, "position": position, "question": question, "body": body(case)}


def trial_row(run: int, position: int, trial: Trial, *, carried: bool = False) -> Row:
    return {
        "run": run,
        "position": position,
        "arm": trial.arm,
        "repeat": trial.repeat,
        "revision": 0 if carried else 1,
        "body": body(trial),
    }
