"""The way into a scope, for users' code."""

import os
from collections.abc import Callable
from contextvars import Context, copy_context
from functools import cache, partial
from typing import NoReturn

from gatewright.app.scope import Scope, entered
from gatewright.targets.python.patching import wrap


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
    wrap(os, "_exit", partial(_exit_the_call_only, os.getpid()))


def _exit_the_call_only(runner_pid: int, exit_now: Callable[[int], NoReturn], status: int) -> NoReturn:
    """An app's `os._exit(0)` would otherwise end the run green, with nothing measured."""
    if os.getpid() == runner_pid and entered.get():
        raise SystemExit(status)
    exit_now(status)
