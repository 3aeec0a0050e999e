"""The way into a scope, for users' code."""

from contextvars import Context, copy_context
from functools import cache

from gatewright.app.scope import Scope, entered


def context_in(scope: Scope) -> Context:
    """What runs in this context is in the scope, and so is all the work that it starts."""
    _follow_work()
    context = copy_context()
    context.run(entered.set, scope)
    return context


@cache
def _follow_work() -> None:
    from gatewright.targets.python.children import follow_children
    from gatewright.targets.python.handoffs import follow_handoffs

    follow_handoffs()
    follow_children()
