"""Whether the running code is being evaluated, and to whom it reports."""

from __future__ import annotations

import os
from contextvars import ContextVar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EVAL_VARIABLE = "GATEWRIGHT_EVAL"
LOG_VARIABLE = "GATEWRIGHT_EFFECT_LOG"


class Scope:
    """The evaluation as seen from another process, which can only append its effects to a `log` file."""

    def __init__(self, log: str | None = None) -> None:
        self._log = log

    @property
    def environment(self) -> dict[str, str]:
        """The variables that put a child process in this scope."""
        return {EVAL_VARIABLE: "1", LOG_VARIABLE: self.log() or ""}

    def log(self) -> str | None:
        return self._log

    def add_effect(self, name: str, detail: str, blocked: bool) -> None:
        import json
        from contextlib import suppress

        if log := self.log():
            with suppress(OSError), open(log, "a") as file:  # noqa: PTH123 (the run may be over)
                file.write(json.dumps([name, detail, blocked]) + "\n")

    def add_model_call(self, model: str, usage: Any, cost_usd: Any, latency_ms: Any) -> None:
        """Calls count only in the process that runs the trial."""

    def add_tool_call(self, name: str, arguments: Any) -> None:
        """As for model calls."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Scope, (self.log(),)


entered: ContextVar[Scope | None] = ContextVar("gatewright_scope", default=None)


def current_scope() -> Scope | None:
    scope = entered.get()
    if scope is None and os.environ.get(EVAL_VARIABLE) == "1":
        return Scope(os.environ.get(LOG_VARIABLE))
    return scope


def in_evaluation() -> bool:
    """Whether this code is running for an evaluation, and not for a real user."""
    return current_scope() is not None


def run_in(scope: Scope | None, function: Any, /, *arguments: Any, **named: Any) -> Any:
    token = entered.set(scope)
    try:
        return function(*arguments, **named)
    finally:
        entered.reset(token)
