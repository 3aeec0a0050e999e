"""A target as the runner sees it, whose attempts are made by workers."""

from array import array
from collections.abc import Hashable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, Protocol

from gatewright.core.answer import Answer, Effect
from gatewright.core.failure import Failure
from gatewright.remote.messages import Delivery, Farewell
from gatewright.targets import Request, Target


class Link(Protocol):
    """The way to the workers. `farewells` are known once it is closed."""

    farewells: list[Farewell]

    async def open(self) -> None: ...

    async def attempt(self, arm: str, depth: int, request: Request, earlier: int | None) -> Delivery:
        """`depth` counts fallbacks. `earlier` is the worker that had the trial's last call."""

    async def close(self) -> None: ...


@dataclass(slots=True)
class _OpenTrial:
    worker: int | None = None
    effects: list[Effect] = field(default_factory=list)


@dataclass
class Tally:
    """What an arm's target and its fallbacks share. `resent_usd` is what the lost calls may have cost."""

    trials: dict[Hashable, _OpenTrial] = field(default_factory=dict)
    resent: int = 0
    resent_usd: float = 0.0
    # How long each call took on its way to a worker and back, which is no part of its latency.
    delays_ms: "array[float]" = field(default_factory=lambda: array("d"))


class RemoteTarget(Target):
    """All that describes it, such as its price and its digest, is the `local` target's."""

    own_deadline = True

    def __init__(
        self, local: Target, arm: str, link: Link, depth: int = 0, tally: Tally | None = None
    ) -> None:
        self._local, self._arm, self._link, self._depth = local, arm, link, depth
        self.tally = tally or Tally()
        for name in set(dir(Target)).difference(vars(RemoteTarget)):
            if not (name.startswith("_") or isinstance(getattr(Target, name), property)):
                setattr(self, name, getattr(local, name))
        self.delays_ms = self.tally.delays_ms
        self.fallbacks = [
            RemoteTarget(other, arm, link, below, self.tally)
            for below, other in enumerate(local.fallbacks, 1)
        ]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._local, name)

    async def open(self) -> None:
        await self._link.open()

    async def attempt(self, request: Request) -> Answer | Failure:
        trial = self.tally.trials.setdefault((request.case_id, request.repeat), _OpenTrial())
        sent = monotonic()
        delivery = await self._link.attempt(self._arm, self._depth, request, trial.worker)
        reply = delivery.reply
        self.tally.delays_ms.append((monotonic() - sent) * 1000 - reply.elapsed_ms)
        self.learn(reply.secrets)
        trial.worker = delivery.worker
        trial.effects += reply.effects
        if delivery.lost:
            answer = reply.result if isinstance(reply.result, Answer) else reply.result.partial
            cost = (answer and answer.cost_usd) or self.likely_cost(request.input) or 0.0
            self.tally.resent += delivery.lost
            self.tally.resent_usd += delivery.lost * cost
        return reply.result

    def take_effects(self, request: Request | None) -> list[Effect]:
        trials = self.tally.trials
        if request:
            return trials.pop((request.case_id, request.repeat), _OpenTrial()).effects
        # Every worker imports the app again, and so repeats what its import did here.
        on_import = self._local.take_effects(None)
        strays = [
            effect for farewell in self._link.farewells for effect in farewell.strays.get(self._arm, ())
        ]
        unfinished = [effect for trial in trials.values() for effect in trial.effects]
        return [*on_import, *(effect for effect in strays if effect not in on_import), *unfinished]

    async def close(self) -> None:
        await self._link.close()
        for farewell in self._link.farewells:
            self.learn(farewell.secrets)

    def learn(self, secrets: dict[str, str]) -> None:
        for secret, mask in secrets.items():
            self.host.environment.secrets.setdefault(secret, mask)
