"""An Answer from what an app returned, and from the calls that it reported on the way."""

from collections.abc import Sequence
from typing import Any

from gatewright.core.answer import Answer, CostSource, ModelCall, ToolCall, known_sum
from gatewright.core.tool_calls import tool_calls
from gatewright.targets.answers import as_cost, as_json_data, as_usage
from gatewright.targets.pricing import listed_price

INVALID_DATA = (TypeError, ValueError, RecursionError)


class Reported:
    """Reports are copied as they come, since the app may change its objects. A bad one sets `problem`."""

    def __init__(self) -> None:
        self.model_calls: list[ModelCall] = []
        self.tools: list[ToolCall] = []
        self.problem: str | None = None

    def add_model_call(self, model: str, usage: Any, cost_usd: Any, latency_ms: Any) -> None:
        try:
            self.model_calls.append(_model_call(model, usage, cost_usd, latency_ms))
        except INVALID_DATA as error:
            self.problem = f"record_model_call was given invalid data: {error}"

    def add_tool_call(self, name: str, arguments: Any) -> None:
        try:
            self.tools += tool_calls(as_json_data({"name": name, "arguments": arguments}))
        except INVALID_DATA as error:
            self.problem = f"record_tool_call was given invalid data: {error}"

    def answer(self, result: Any) -> Answer:
        """What the app set in an Answer of its own stands. Raises one of `INVALID_DATA`."""
        answer = _checked(result) if isinstance(result, Answer) else Answer(as_json_data(result))
        answer.tools = answer.tools or tuple(self.tools)
        calls = answer.model_calls = [_priced(call) for call in answer.model_calls or self.model_calls]
        if not calls and answer.model:
            calls = [_priced(ModelCall(answer.model, answer.usage, answer.cost_usd, answer.cost_source))]
        if calls:
            answer.model = answer.model or calls[-1].model
            answer.usage = answer.usage or known_sum([call.usage for call in calls])
            if answer.cost_usd is None:
                answer.cost_usd, answer.cost_source = _total_cost(calls)
        return answer

    def partial(self) -> Answer | None:
        """For an attempt that failed."""
        return self.answer(None) if self.model_calls or self.tools else None


def _checked(answer: Answer) -> Answer:
    """Apps fill in an Answer loosely: names for tools, an SDK's object for usage, one text for context."""
    context = as_json_data(answer.context or [])
    cost = as_cost(answer.cost_usd)
    return Answer(
        as_json_data(answer.output),
        context=context if isinstance(context, list) else [context],
        tools=tool_calls(as_json_data(answer.tools)),
        usage=as_usage(answer.usage),
        model=answer.model and str(answer.model),
        reasoning=answer.reasoning and str(answer.reasoning),
        cost_usd=cost,
        cost_source="unknown" if cost is None else "provider",
        model_calls=[
            _model_call(call["model"], call.get("usage"), call.get("cost_usd"), call.get("latency_ms"))
            for call in as_json_data(answer.model_calls)
        ],
    )


def _model_call(model: str, usage: Any, cost_usd: Any, latency_ms: Any) -> ModelCall:
    if not isinstance(model, str):
        raise TypeError(f"a model is named by text, not by a {type(model).__name__}")
    cost = as_cost(cost_usd)
    source: CostSource = "unknown" if cost is None else "provider"
    return ModelCall(as_json_data(model), as_usage(usage), cost, source, as_cost(latency_ms))


def _priced(call: ModelCall) -> ModelCall:
    provider, _, name = call.model.partition("/")
    if call.cost_usd is None and call.usage and name and (price := listed_price(provider, name)):
        return ModelCall(call.model, call.usage, price.cost(call.usage), price.source, call.latency_ms)
    return call


def _total_cost(calls: Sequence[ModelCall]) -> tuple[float | None, CostSource]:
    if (cost := known_sum([call.cost_usd for call in calls])) is None:
        return None, "unknown"
    return cost, "provider" if all(call.cost_source == "provider" for call in calls) else "price_table"
