"""One answer that an app gave in production, as the app reports it."""

from datetime import UTC, datetime
from time import time
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from gatewright.core.errors import InputError
from gatewright.core.trial import TrialStatus

_CLOCK_SKEW_SECONDS = 300
_Label = Annotated[str, Field(min_length=1, max_length=200)]
_Amount = Annotated[float, Field(ge=0, le=1e12)]


class Tool(BaseModel):
    name: str
    arguments: Any = None


class Record(BaseModel):
    """Any other field is metadata."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, coerce_numbers_to_str=True)

    id: _Label = Field(description="A record counts once, however often its id is sent.")
    timestamp: datetime | None = Field(default=None, description="Default: its arrival. No offset is UTC.")
    input: Any = None
    output: Any = None
    expected: Any = None
    context: list[Any] | str | None = None
    tools: list[Tool | str] | None = None
    status: TrialStatus | None = Field(default=None, description="Default: by `error` and `output`.")
    error: str | None = None
    model: _Label | None = Field(default=None, description="The model that served it.")
    prompt_version: _Label | None = None
    release: _Label | None = None
    usage: dict[str, Any] | None = Field(default=None, description="Token counts, under any names.")
    cost_usd: _Amount | None = None
    latency_ms: _Amount | None = None
    fallback_depth: Annotated[int, Field(ge=0)] | None = None
    subject: _Label | None = Field(default=None, description="The person whom the content is about.")
    trace_id: _Label | None = None
    observation_id: _Label | None = None
    metadata: dict[str, Any] | None = None

    @field_validator("timestamp")
    @classmethod
    def _is_past(cls, moment: datetime | None) -> datetime | None:
        if moment is None:
            return None
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        if moment.timestamp() > time() + _CLOCK_SKEW_SECONDS:
            raise ValueError("this time is in the future. Give it its offset from UTC, and check the clock")
        return moment

    @model_validator(mode="after")
    def _has_an_outcome(self) -> Self:
        if not ("output" in self.model_fields_set or self.error or self.status):
            raise ValueError("a record needs an `output`, an `error` or a `status`")
        return self

    @property
    def completed(self) -> bool:
        empty = self.output is None or (isinstance(self.output, str) and not self.output.strip())
        return not (self.error or empty) and self.status in (None, "success")


def record_from(data: Any, where: str) -> Record:
    try:
        return Record.model_validate(data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        field = f"`{error['loc'][0]}`: " if error["loc"] else ""
        problem = field + error["msg"].removeprefix("Value error, ")
        fix = 'A record is like {"id": "r1", "input": "Hi", "output": "Hello"}.'
        raise InputError(where, problem, fix) from None
