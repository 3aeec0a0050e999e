"""The `review:` section: what people are asked, and what a promotion needs of them."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from gatewright.core.errors import did_you_mean
from gatewright.core.review import APPROVED
from gatewright.suite.section import Settings

_Name = Annotated[str, Field(pattern=r"^[\w-]{1,40}$")]
_Share = Annotated[float, Field(ge=0, le=1)]
_REASONS = ["incorrect", "unsupported", "incomplete", "off_topic", "tone", "unsafe", "format", "other"]


class Question(Settings):
    rubric: str = Field(min_length=1, description="What a mark of 2 means.")
    weight: float = Field(default=1, gt=0, description="Its share of the answer's score.")


class ReviewSettings(Settings):
    reasons: list[_Name] = Field(
        default=_REASONS, min_length=1, max_length=30, description="Up to 30 reason codes."
    )
    require_reason: bool = Field(default=True, description="Whether a rejection needs a reason code.")
    rubric: dict[_Name, str | Question] = Field(
        default={}, max_length=20, description="Up to 20 dimensions that reviewers mark 0, 1 or 2."
    )
    double: _Share = Field(default=0, description="The share of items that two people label, blind.")
    gates: dict[str, _Share] = Field(
        default={}, description="For promotion: the share of answers with full marks on a dimension."
    )

    @model_validator(mode="after")
    def _gates_can_be_met(self) -> Self:
        if APPROVED in self.rubric:
            raise ValueError(f"`{APPROVED}` stands for the decision itself. Rename that dimension")
        valid = [*self.rubric, APPROVED]
        for name in self.gates.keys() - valid:
            raise ValueError(f"The rubric has no dimension {name!r}. {did_you_mean(name, valid).rstrip('.')}")
        return self

    @property
    def questions(self) -> dict[str, Question]:
        return {
            name: Question(rubric=each) if isinstance(each, str) else each
            for name, each in self.rubric.items()
        }
