"""Gatewright: the release gate for LLM apps.

Production apps import this package, so names load on first use and the import itself costs nothing.

As a pytest plugin it would otherwise have all its modules rewritten for assertions: PYTEST_DONT_REWRITE.
"""

from importlib import import_module

TYPE_CHECKING = False  # not from `typing`, which is slow to import
if TYPE_CHECKING:
    from typing import Any

    from gatewright.app.calls import record_model_call as record_model_call
    from gatewright.app.calls import record_tool_call as record_tool_call
    from gatewright.app.effects import SideEffectBlocked as SideEffectBlocked
    from gatewright.app.effects import effect as effect
    from gatewright.app.scope import in_evaluation as in_evaluation
    from gatewright.core.answer import Answer as Answer
    from gatewright.core.answer import ToolCall as ToolCall
    from gatewright.core.answer import Usage as Usage
    from gatewright.core.case import Case as Case
    from gatewright.core.errors import ExternalError as ExternalError
    from gatewright.core.errors import GatewrightError as GatewrightError
    from gatewright.core.errors import InputError as InputError
    from gatewright.core.errors import RegressionError as RegressionError
    from gatewright.core.result import Result as Result
    from gatewright.experiment.api import evaluate as evaluate
    from gatewright.experiment.api import evaluate_async as evaluate_async

__version__ = "0.1.0"

_HOMES = {
    "Answer": "core.answer",
    "Case": "core.case",
    "ExternalError": "core.errors",
    "GatewrightError": "core.errors",
    "InputError": "core.errors",
    "RegressionError": "core.errors",
    "Result": "core.result",
    "SideEffectBlocked": "app.effects",
    "ToolCall": "core.answer",
    "Usage": "core.answer",
    "effect": "app.effects",
    "evaluate": "experiment.api",
    "evaluate_async": "experiment.api",
    "in_evaluation": "app.scope",
    "record_model_call": "app.calls",
    "record_tool_call": "app.calls",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> "Any":
    if name not in _HOMES:
        raise AttributeError(f"module 'gatewright' has no attribute {name!r}")
    found = globals()[name] = getattr(import_module(f"gatewright.{_HOMES[name]}"), name)
    return found
