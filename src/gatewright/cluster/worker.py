"""What runs in each Ray actor: the real targets, their deadline and their barrier."""

import asyncio
import os
import pickle
import socket
from contextlib import AsyncExitStack, suppress
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

from msgspec import to_builtins

from gatewright import __version__
from gatewright.cluster.messages import Farewell, Reply
from gatewright.cluster.parcel import Setup
from gatewright.core.answer import Answer
from gatewright.core.errors import EvidenceError, GatewrightError
from gatewright.core.failure import Failure
from gatewright.runner.attempt import attempt_within
from gatewright.suite.environment import Environment
from gatewright.targets import Target
from gatewright.targets.answers import settled
from gatewright.targets.open_files import allow_many_connections
from gatewright.targets.python.twins import require_apart


class Worker:
    """Errors are returned and never raised, since Ray would log them as they are."""

    def __init__(self) -> None:
        self._environment = Environment()
        self._arms: dict[str, Target] = {}
        self._opened, self._folder = AsyncExitStack(), AsyncExitStack()
        self._calls: set[asyncio.Task[Any] | None] = set()
        self._told: set[str | None] = set()

    async def introduce(self) -> tuple[str, str]:
        """Other versions of Gatewright are asked this too, so it must not change."""
        return __version__, socket.gethostname()

    async def open(self, setup: bytes, variables: dict[str, str | None]) -> GatewrightError | None:
        _silence()
        allow_many_connections()
        _adopt(variables)
        self._told.update(variables.values())
        try:
            plan: Setup = pickle.loads(setup)
            folder = TemporaryDirectory(prefix="gatewright-worker-", ignore_cleanup_errors=True)
            root = Path(self._folder.enter_context(folder)).resolve()
            self._timeout, self._arms = plan.timeout, plan.unpack(root, self._environment)
            for target in (each for arm in self._arms.values() for each in (arm, *arm.fallbacks)):
                await target.open()
                self._opened.push_async_callback(target.close)
        except Exception as error:
            await self.close()
            return self._explained(error)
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
            return self._explained(error)
        finally:
            self._calls.discard(call)

    async def close(self) -> Farewell | GatewrightError:
        async with self._folder:
            if unfinished := [call for call in self._calls if call and call.cancel()]:
                await asyncio.wait(unfinished)
            try:
                await self._opened.aclose()
                require_apart({target.code_root for target in self._arms.values() if target.code_root})
            except Exception as error:
                return self._explained(error)
        strays = {name: target.take_effects(None) for name, target in self._arms.items()}
        return Farewell(strays, self._secrets_in(strays))

    def _secrets_in(self, value: Any) -> dict[str, str]:
        """Checks must see the real answer, so it is the coordinator that redacts. Other secrets stay here."""
        redactor, secrets = self._environment.redactor(), self._environment.secrets
        if not (untold := secrets.keys() - self._told):
            return {}
        redacted = str(redactor.data(to_builtins(value, str_keys=True, enc_hook=repr)))
        return {secret: secrets[secret] for secret in untold if secrets[secret] in redacted}

    def _explained(self, error: Exception) -> EvidenceError:
        where, problem, fix = "--ray", f"{type(error).__name__}: {error}", ""
        if isinstance(error, GatewrightError):
            where, problem, fix = error.where, error.problem, error.fix
        parts = where, f"on the worker at {socket.gethostname()}, {problem}", fix
        return EvidenceError(*map(self._environment.redactor().message, parts))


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


def _silence() -> None:
    """Ray writes all that a worker and its children print to log files, secrets included."""
    with Path(os.devnull).open("wb") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)


def _adopt(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            with suppress(KeyError):
                del os.environ[name]
        else:
            os.environ[name] = value
