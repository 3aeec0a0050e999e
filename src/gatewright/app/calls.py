"""How an app reports the calls that it makes on its own. In production these do nothing."""

from __future__ import annotations

from gatewright.app.scope import entered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def record_model_call(
    model: str, usage: Any = None, cost_usd: float | None = None, latency_ms: float | None = None
) -> None:
    """`usage` is a `Usage`, a mapping or an SDK's object. A `provider/name` model is priced from it."""
    if scope := entered.get():
        scope.add_model_call(model, usage, cost_usd, latency_ms)


def record_tool_call(name: str, arguments: Any = None) -> None:
    """The `tools` check sees calls in the order that they were recorded."""
    if scope := entered.get():
        scope.add_tool_call(name, arguments)
