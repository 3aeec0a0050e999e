"""`@gatewright.effect`: a function that changes the world, and so must not run in an evaluation."""

from __future__ import annotations

from collections.abc import Awaitable
from functools import wraps

from gatewright.app.scope import Scope, current_scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncGenerator, Callable, Generator
    from typing import Any, NoReturn, TypeVar

    Function = Callable[..., Any]
    F = TypeVar("F", bound=Function)

# The flags of `inspect`, which takes longer to import than all of this package.
_GENERATOR, _COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x200


class SideEffectBlocked(RuntimeError):
    """An evaluation stopped a side effect. The trial has failed, whether or not this is caught."""


def block(scope: Scope, name: str, detail: str) -> NoReturn:
    scope.add_effect(name, detail, True)
    raise SideEffectBlocked(f"{name} ({detail}) is blocked in an evaluation")


def effect(name: str, *, stand_in: Function | None = None) -> Callable[[F], F]:
    """In an evaluation the function is blocked or, given a `stand_in` with its arguments, replaced by it."""
    if not isinstance(name, str) or not name:
        raise TypeError('An effect needs a name. Write @gatewright.effect("post").')
    if stand_in is not None and not callable(stand_in):
        raise TypeError(f"The stand_in of {name!r} must be a function, not {type(stand_in).__name__}.")

    def mark(function: Any) -> Any:
        if isinstance(function, staticmethod | classmethod):
            return type(function)(mark(function.__func__))
        kind = _kind(function)
        if _kind(stand_in) not in (0, kind):
            raise TypeError(f"The stand_in of {name!r} must be a plain function, or of the effect's kind.")
        label = getattr(function, "__qualname__", type(function).__name__)

        def choose() -> Any:
            scope = current_scope()
            if scope is None:
                return function
            if stand_in is None:
                block(scope, name, label)
            scope.add_effect(name, label, False)
            return stand_in

        return wraps(function)(_WRAPPERS[kind](choose))

    return mark


def _kind(function: Any) -> int:
    flags: int = getattr(getattr(function, "__code__", None), "co_flags", 0)
    return flags & (_GENERATOR | _COROUTINE | _ASYNC_GENERATOR)


# A wrapper is of its function's kind, since frameworks look at that to decide how to call it.
def _plain(choose: Callable[[], Function]) -> Function:
    def wrapper(*arguments: Any, **named: Any) -> Any:
        return choose()(*arguments, **named)

    return wrapper


def _coroutine(choose: Callable[[], Function]) -> Function:
    async def wrapper(*arguments: Any, **named: Any) -> Any:
        result = choose()(*arguments, **named)
        return await result if isinstance(result, Awaitable) else result

    return wrapper


def _generator(choose: Callable[[], Function]) -> Function:
    def wrapper(*arguments: Any, **named: Any) -> Generator[Any, Any, Any]:
        return (yield from choose()(*arguments, **named) or ())

    return wrapper


def _async_generator(choose: Callable[[], Function]) -> Function:
    async def wrapper(*arguments: Any, **named: Any) -> AsyncGenerator[Any, Any]:
        inner = choose()(*arguments, **named)
        if not hasattr(inner, "asend"):
            for item in inner or ():
                yield item
            return
        step = inner.asend(None)
        while True:
            try:
                item = await step
            except StopAsyncIteration:
                return
            try:
                step = inner.asend((yield item))
            except BaseException as error:
                step = inner.athrow(error)

    return wrapper


_WRAPPERS = {0: _plain, _COROUTINE: _coroutine, _GENERATOR: _generator, _ASYNC_GENERATOR: _async_generator}
