"""Gathers an answer from what `read` finds, in one reply or over many events."""

from typing import Any

from gatewright.core.answer import Answer, ToolCall, Usage
from gatewright.core.failure import Category, Failure
from gatewright.core.text import as_text
from gatewright.core.tool_calls import tool_calls
from gatewright.targets.answers import as_cost, as_usage, settled


class Findings:
    """Tools and context add up, and the first error stands. Of anything else, the last value counts."""

    def __init__(self) -> None:
        self.output: Any = None
        self.error: str | None = None
        self.cost: float | None = None
        self.counts: dict[str, Any] = {}
        self._model: str | None = None
        self._tools: list[ToolCall] = []
        self._context: list[Any] = []

    def add(self, part: str, value: Any) -> None:
        # Context and a failed trial's output are stored too, so the limits of an answer hold for every part.
        if isinstance(value, dict | list) and isinstance(refusal := settled(Answer(value)), Failure):
            self.error = self.error or refusal.message
            return
        match part:
            case "output":
                self.output = value
            case "error" if value:
                self.error = self.error or f"the app reported an error: {as_text(value)}"
            case "cost" if (cost := as_cost(value)) is not None:
                self.cost = cost
            case "usage" if isinstance(value, dict):
                self.counts |= {name: count for name, count in value.items() if count is not None}
            case "model" if value:
                self._model = as_text(value)
            case "context":
                self._context += value if isinstance(value, list) else [value]
            case "tools":
                self._add_tools(value)

    def answer(self, first_byte_ms: float | None, first_token_ms: float | None) -> Answer:
        return Answer(
            self.output,
            context=self._context,
            tools=self._tools,
            usage=self._usage(),
            model=self._model,
            cost_usd=self.cost,
            cost_source="unknown" if self.cost is None else "provider",
            first_byte_ms=first_byte_ms,
            first_token_ms=first_token_ms,
        )

    def failure(self, answer: Answer) -> Failure | None:
        return Failure(Category.APP_ERROR, self.error, answer) if self.error else None

    def _add_tools(self, value: Any) -> None:
        try:
            self._tools += tool_calls(value)
        except ValueError as error:
            self.error = self.error or f"`read.tools` cannot be used: {error}. It found {as_text(value)}"

    def _usage(self) -> Usage | None:
        try:
            return as_usage(self.counts or None)
        except ValueError:
            return None
