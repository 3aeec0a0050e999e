"""Puts an app's child processes in its scope or, under `allow_hosts`, stops those that are not audited."""

import inspect
import os
import shlex
import subprocess
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.pool import Pool, ThreadPool
from multiprocessing.process import BaseProcess
from threading import local
from typing import Any

from gatewright.app.effects import block
from gatewright.app.scope import Scope, entered
from gatewright.targets.python.handoffs import Function, carrying, submit
from gatewright.targets.python.patching import wrap
from gatewright.targets.python.watch import watched

_forking = local()


def follow_children() -> None:
    wrap(subprocess.Popen, "__init__", _popen)
    wrap(BaseProcess, "start", _start_process)
    wrap(ProcessPoolExecutor, "submit", _submit)
    for name in ("apply_async", "map", "map_async", "starmap", "starmap_async", "imap", "imap_unordered"):
        wrap(Pool, name, _pool_job)
    if os.name == "posix":
        wrap(os, "system", _system)
        wrap(os, "posix_spawn", _posix_spawn)
        wrap(os, "posix_spawnp", _posix_spawn)
        os.register_at_fork(before=_before_fork, after_in_child=_after_fork)


def _popen(original: Function, *arguments: Any, **named: Any) -> None:
    if scope := entered.get():
        call = inspect.signature(original).bind(*arguments, **named)
        call.arguments["env"] = _environment(call.arguments.get("env"), scope)
        arguments, named = call.args, call.kwargs
    original(*arguments, **named)


def _posix_spawn(original: Function, path: Any, argv: Any, env: Any, /, **named: Any) -> Any:
    scope = entered.get()
    return original(path, argv, _environment(env, scope) if scope else env, **named)


def _environment(given: Any, scope: Scope) -> dict[str, str]:
    return {**(os.environ if given is None else given), **scope.environment}


def _system(original: Function, command: Any) -> Any:
    if scope := entered.get():
        variables = shlex.join(f"{name}={value}" for name, value in scope.environment.items())
        command = f"export {variables}; {os.fsdecode(command)}"
    return original(command)


def _before_fork() -> None:
    scope = entered.get()
    _forking.scope = scope and Scope(scope.log())


def _after_fork() -> None:
    if _forking.scope:
        _enter_process(_forking.scope)


def _enter_process(scope: Scope) -> None:
    os.environ.update(scope.environment)
    entered.set(scope)


class _Ticket:
    """Unpickling it puts a spawned process in the scope."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def __reduce__(self) -> tuple[Any, ...]:
        return _enter_process, (self._scope,)


def _start_process(original: Function, process: BaseProcess) -> None:
    _require_permission()
    if scope := entered.get():
        # First, since unpickling the rest imports the app.
        process.__dict__ = {"_gatewright_ticket": _Ticket(scope), **vars(process)}
    original(process)


def _submit(original: Function, /, *arguments: Any, **named: Any) -> Any:
    _require_permission()
    return submit(original, *arguments, **named) if entered.get() else original(*arguments, **named)


def _pool_job(original: Function, pool: Pool, func: Function, *arguments: Any, **named: Any) -> Any:
    in_threads = isinstance(pool, ThreadPool)
    if not in_threads:
        _require_permission()
    for name in ("callback", "error_callback"):
        if named.get(name):
            named[name] = carrying(named[name])
    return original(pool, carrying(func) if in_threads or entered.get() else func, *arguments, **named)


def _require_permission() -> None:
    if (scope := watched()) and scope.watch.hosts is not None:
        block(scope, "subprocess", "multiprocessing")
