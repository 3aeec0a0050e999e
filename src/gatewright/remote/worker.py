"""The far end: the real targets, their deadline and their barrier."""

import asyncio
import pickle
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from copy import copy
from time import monotonic
from typing import Any, NoReturn

from msgspec import to_builtins

from gatewright.core.answer import Answer
from gatewright.core.errors import GatewrightError, InputError
from gatewright.core.failure import Failure
from gatewright.remote.messages import Farewell, Reply
from gatewright.runner.attempt import attempt_within
from gatewright.suite.environment import Environment
from gatewright.targets import Target
from gatewright.targets.answers import settled
from gatewright.targets.python.twins import require_apart


class Worker:
    """Errors are returned, redacted, and never raised: Ray would log them as they are.

    `explain` words them. `told` are the secrets that the coordinator knows already.
    """

    def __init__(
        self,
        environment: Environment,
        explain: Callable[[Exception], GatewrightError],
        told: Iterable[str | None] = (),
    ) -> None:
        self._environment, self._explain, self._told = environment, explain, set(told)
        self._arms: dict[str, Target] = {}
        self._opened = AsyncExitStack()
        self._calls: set[asyncio.Task[Any] | None] = set()

    async def open(self, arms: dict[str, Target], timeout: float) -> GatewrightError | None:
        self._arms, self._timeout = arms, timeout
        try:
            for target in (each for arm in arms.values() for each in (arm, *arm.fallbacks)):
                await target.open()
                self._opened.push_async_callback(target.close)
        except Exception as error:
            await self.close()
            return self.explained(error)
        return None

    async def attempt(self, arm: str, depth: int, pickled: bytes) -> Reply | GatewrightError:
        target, request = self._arms[arm], pickle.loads(pickled)
        self._calls.add(call := asyncio.current_task())
        try:
            # Both the deadline and the latency begin here, after any queue.
            started = monotonic()
            result = await attempt_within(self._timeout, [target, *target.fallbacks][depth], request)
            elapsed_ms = round((monotonic() - started) * 1000, 3)
            result, effects = _timed(result, elapsed_ms), target.take_effects(request)
            return Reply(result, effects, self._secrets_in([result, effects]), elapsed_ms)
        except Exception as error:
            return self.explained(error)
        finally:
            self._calls.discard(call)

    async def close(self) -> Farewell | GatewrightError:
        if unfinished := [call for call in self._calls if call and call.cancel()]:
            await asyncio.wait(unfinished)
        try:
            await self._opened.aclose()
            require_apart({target.code_root for target in self._arms.values() if target.code_root})
        except Exception as error:
            return self.explained(error)
        strays = {name: target.take_effects(None) for name, target in self._arms.items()}
        return Farewell(strays, self._secrets_in(strays))

    def explained(self, error: Exception) -> GatewrightError:
        return self._explain(error).redacted(self._environment.redactor().message)

    def _secrets_in(self, value: Any) -> dict[str, str]:
        """Checks must see the real answer, so it is the coordinator that redacts. Other secrets stay here."""
        redactor, secrets = self._environment.redactor(), self._environment.secrets
        if not (untold := secrets.keys() - self._told):
            return {}
        redacted = str(redactor.data(to_builtins(value, str_keys=True, enc_hook=repr)))
        return {secret: secrets[secret] for secret in untold if secrets[secret] in redacted}


def no_earlier_run(run_id: str, where: str) -> NoReturn:
    raise InputError(where, "a worker has no stored runs")


def _timed(result: Answer | Failure, elapsed_ms: float) -> Answer | Failure:
    if isinstance(result, Answer):
        # An answer past the limits of size or nesting could not be sent.
        if isinstance(fault := settled(copy(result)), Answer) or fault.partial:
            result.latency_ms = result.latency_ms or elapsed_ms
            return result
        result = fault
    result.partial = result.partial or Answer(None)
    result.partial.latency_ms = result.partial.latency_ms or elapsed_ms
    return result
