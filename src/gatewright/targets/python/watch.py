"""Collects what one arm's code tries to do, by trial where that can be told."""

import asyncio
import json
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import RLock
from time import monotonic
from typing import Any

from gatewright.app.scope import Scope, entered
from gatewright.core.answer import Effect
from gatewright.targets.python.hosts import AllowedHosts
from gatewright.targets.python.reported import Reported

MAX_EFFECTS = 100
_SETTLE_SECONDS, _LOOK_SECONDS = 1.0, 0.02


class Effects:
    """Bounded, but never so that stand-ins crowd out a blocked effect."""

    def __init__(self) -> None:
        self._kept: list[Effect] = []
        self._counts = {True: 0, False: 0}

    def add(self, effect: Effect) -> None:
        self._counts[effect.blocked] += 1
        if self._counts[effect.blocked] <= MAX_EFFECTS:
            self._kept.append(effect)

    def __iter__(self) -> Iterator[Effect]:
        return iter(self._kept.copy())


class Watch:
    """`siblings` are arms with which this one shares code. `busy` holds work that trials left running."""

    def __init__(self, hosts: AllowedHosts | None = None) -> None:
        self.hosts = hosts
        self.siblings: list[Watch] = []
        self.busy: set[object] = set()
        self.running = True
        self.background = Watched(self, None, Reported(), traced=False)
        self._lock = RLock()
        self._trials: dict[Hashable, Effects] = {}
        self._logs: dict[Hashable, Path] = {}
        self._numbers = count()
        self._strays, self._untraced = Effects(), Effects()

    def attempt(self, trial: Hashable) -> "Watched":
        self._trials.setdefault(trial, Effects())
        return Watched(self, trial, Reported(), traced=True)

    def add(self, trial: Hashable, effect: Effect, *, traced: bool) -> None:
        with self._lock:
            self._trials.get(trial, self._strays if traced else self._untraced).add(effect)

    def blocked(self, trial: Hashable) -> list[Effect]:
        """So far. For None, those outside any trial."""
        self._read_log(trial)
        return [effect for effect in self._trials.get(trial, self._untraced) if effect.blocked]

    def take(self, trial: Hashable) -> list[Effect]:
        self._read_log(trial)
        with self._lock:
            return list(self._trials.pop(trial, ()))

    def take_rest(self) -> list[Effect]:
        """An untraced effect may have been a sibling's doing, so it counts against both."""
        family = [self, *self.siblings]
        for watch in family:
            for trial in list(watch._logs):
                watch._read_log(trial)
        unfinished = [effect for trial in list(self._trials) for effect in self.take(trial)]
        return [*unfinished, *self._strays, *(effect for watch in family for effect in watch._untraced)]

    async def settle(self) -> None:
        """Gives work that trials left behind a moment to show what it does."""
        deadline = monotonic() + _SETTLE_SECONDS
        # Once in any case: a thread that was handed work through a queue written in C is not in `busy`.
        await asyncio.sleep(_LOOK_SECONDS)
        while self.busy and monotonic() < deadline:
            await asyncio.sleep(_LOOK_SECONDS)
        self.running = False

    def log(self, trial: Hashable) -> str:
        """The file to which a trial's child processes append their effects."""
        with self._lock:
            if trial not in self._logs:
                self._logs[trial] = Path(self._folder.name, str(next(self._numbers)))
            return str(self._logs[trial])

    @cached_property
    def _folder(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="gatewright-effects-", ignore_cleanup_errors=True)

    def _read_log(self, trial: Hashable) -> None:
        if log := self._logs.get(trial):
            with suppress(FileNotFoundError):
                taken = log.replace(log.with_suffix(".taken"))
                for line in taken.read_text().splitlines():
                    self.add(trial, Effect(*json.loads(line)), traced=False)


class Watched(Scope):
    """An attempt, or an arm's background. A thread is not `traced`: it may go on to work for any trial."""

    def __init__(self, watch: Watch, trial: Hashable, reported: Reported, *, traced: bool) -> None:
        self.watch, self.trial, self.reported, self.traced = watch, trial, reported, traced

    def untraced(self) -> "Watched":
        return Watched(self.watch, self.trial, self.reported, traced=False)

    def log(self) -> str:
        return self.watch.log(self.trial)

    def add_effect(self, name: str, detail: str, blocked: bool) -> None:
        self.watch.add(self.trial, Effect(name, detail, blocked), traced=self.traced)

    def add_model_call(self, model: str, usage: Any, cost_usd: Any, latency_ms: Any) -> None:
        if self.trial is not None:
            self.reported.add_model_call(model, usage, cost_usd, latency_ms)

    def add_tool_call(self, name: str, arguments: Any) -> None:
        if self.trial is not None:
            self.reported.add_tool_call(name, arguments)


def watched() -> Watched | None:
    scope = entered.get()
    return scope if isinstance(scope, Watched) else None
