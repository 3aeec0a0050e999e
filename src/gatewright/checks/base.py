"""What every kind of check provides."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Collection
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import Field, StrictBool

from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.suite.section import Section, Settings
from gatewright.suite.templating.template import Template
from gatewright.targets import Host, Target

CASE_NAMES = ("input", "expected", "metadata")


@dataclass(slots=True)
class Score:
    """A value in [0, 1]. The note says why, for whoever reads a failure."""

    value: float
    note: str = ""
    label: str | None = None


@dataclass(slots=True)
class Unscored:
    """The check could not judge. That is missing evidence, never a low score."""

    note: str


class CheckSettings(Settings):
    name: str | None = Field(None, min_length=1, description="Default: the check's kind.")
    weight: float = Field(1, ge=0, description="Its share of a trial's quality.")
    threshold: Annotated[float, Field(ge=0, le=1)] | None = Field(None, description="The score that passes.")
    negate: bool = Field(False, description="Score 1 minus the score.")
    where: dict[str, Any] = Field({}, description="Apply only to cases with this metadata.")
    path: str | None = Field(None, description="JMESPath into a JSON answer.")
    extract: str | None = Field(None, description="A regex; group 1 of its last match is checked.")
    turn: int | None = Field(
        None, ge=1, description="In a conversation, the reply to check. Default: the last."
    )
    gate: StrictBool | Annotated[float, Field(ge=0, le=1)] = Field(
        False, description="true, or the share of trials that must pass for a release."
    )


class Check(ABC):
    settings_type: ClassVar[type[CheckSettings]]
    default_threshold: ClassVar[float] = 1.0
    # Whether failing means that the answer's structure is invalid, which has a gate of its own.
    checks_structure: ClassVar[bool] = False
    needs_tools: ClassVar[bool] = False

    def __init__(self, section: Section, host: Host) -> None:
        self.section = section
        self.host = host

    @abstractmethod
    def score(self, answer: Answer, case: Case) -> Score | Unscored | Awaitable[Score | Unscored]:
        """Make this `async` if it may take time: the runner then gives it a deadline."""

    def validate(self, case: Case) -> None:  # noqa: B027
        """Raise `InputError` if this case cannot be checked. Called for every case before any call."""

    def contents(self) -> dict[str, str]:
        """Digests of what shapes the scores besides the settings, such as code."""
        return {}


class ModelCheck(Check):
    """A check that asks a model. The runner makes the call, so that it has retries, a budget and a record."""

    model: Target
    # Of the model, the prompt and the labels: what trust belongs to.
    digest: str
    labels: Collection[str] = ()
    # Whether to ask even when a failed gate has decided the run.
    always = False
    # Whether a person's decision on the answer speaks to the same question.
    grades_the_answer = True

    def contents(self) -> dict[str, str]:
        return {"judge": self.digest}

    def label_for(self, score: float) -> str | None:
        """For a score that people gave in the model's place."""
        return None

    @abstractmethod
    def request(self, answer: Answer, case: Case, *, again: bool = False) -> list[dict[str, str]] | Unscored:
        """The messages for the model. `again` is after a reply that could not be read."""

    @abstractmethod
    def score(self, answer: Answer, case: Case) -> Score | Unscored:
        """Here `answer` is the model's reply."""


class Argument:
    """What a check compares with: its own argument, a template, or else the case's `expected`."""

    def __init__(self, section: Section) -> None:
        self.section = section
        self._template = Template.at(section.as_typed(), CASE_NAMES) if section.raw is not None else None

    def of(self, case: Case) -> Any:
        value = self._template.render(template_values(case)) if self._template else case.expected
        if value is None:
            kind = self.section.keys[-1]
            fix = "Give the case one, or limit the check with `where`."
            raise self.section.error(f"`{kind}` needs an expected answer, and there is none", fix)
        return value


def template_values(case: Case) -> dict[str, Any]:
    """An absent `expected` is left undefined, so that using it is an error and not the word "None"."""
    values = {"input": case.input, "metadata": case.metadata}
    return values if case.expected is None else values | {"expected": case.expected}
