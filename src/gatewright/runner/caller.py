"""Gets one answer out of a target: deadline, retries, fallbacks and cost, with every attempt on record."""

import asyncio
import random
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import count
from time import monotonic
from typing import Protocol

from gatewright.core.answer import Answer
from gatewright.core.digest import digest
from gatewright.core.failure import FATAL, OUTAGE, TRANSIENT, Category, Failure
from gatewright.core.result import Status
from gatewright.core.trial import Attempt
from gatewright.runner.brake import Brake
from gatewright.runner.budget import Budget, Hold
from gatewright.runner.health import Health
from gatewright.targets import Request, Target
from gatewright.targets.answers import settled

DEFAULT_RETRIES = 3
_RATE_LIMIT_RETRIES = 12
_FIRST_BACKOFF, _MAX_BACKOFF, _MAX_RETRY_AFTER = 0.5, 8.0, 120.0


class Cache(Protocol):
    def get(self, key: str) -> Answer | None: ...

    def put(self, key: str, answer: Answer) -> None: ...


@dataclass(frozen=True)
class Terms:
    """What all calls of a run share. With `retries` None, rate limits get more tries than other faults."""

    timeout: float
    retries: int | None
    concurrency: int
    budget: Budget
    brake: Brake
    cache: Cache | None = None
    stop_on_outage: bool = True

    def ignoring_outages(self) -> "Terms":
        return replace(self, stop_on_outage=False)


@dataclass(slots=True)
class Call:
    """`cost_usd` is over all attempts, and unknown if one that may have been billed did not say."""

    result: Answer | Failure
    attempts: list[Attempt]
    cost_usd: float | None
    latency_ms: float | None


def known_sum(values: list[float | None]) -> float | None:
    """Unknown if any part is."""
    return None if None in values or not values else sum(filter(None, values), 0.0)


class Caller:
    def __init__(self, target: Target, terms: Terms) -> None:
        self.target = target
        self._terms = terms
        self._routes = [_Route(each, depth, terms) for depth, each in enumerate([target, *target.fallbacks])]

    @property
    def cost_unseen(self) -> bool:
        """Until a call has shown what calls cost, a run under a budget makes one at a time."""
        return all(route.cost_unseen for route in self._routes)

    def estimate(self, request: Request) -> float:
        return max(route.estimate(request) for route in self._routes)

    async def call(self, request: Request, hold: Hold) -> Call:
        steps: list[_Step] = []
        for route in self._routes:
            result = await route.call(request, hold, steps)
            if isinstance(result, Answer) or result.category not in OUTAGE:
                break
            self._stop_if_down(result)
        costs = [attempt.cost_usd for attempt, billable in steps if billable or attempt.cost_usd is not None]
        attempts = [attempt for attempt, _ in steps]
        return Call(result, attempts, known_sum(costs), attempts[-1].latency_ms if attempts else None)

    def _stop_if_down(self, failure: Failure) -> None:
        if self._terms.stop_on_outage and all(route.down for route in self._routes):
            cause = failure.category.replace("_", " ")
            reason = f"The run stopped because {self.target.label} cannot answer ({cause}): {failure.message}"
            self._terms.brake.pull(Status.BLOCKED_EXTERNAL, reason)


_Step = tuple[Attempt, bool]


class _Route:
    """The target itself, or one of its fallbacks."""

    def __init__(self, target: Target, depth: int, terms: Terms) -> None:
        self._target, self._depth, self._terms = target, depth, terms
        self._health = Health(terms.concurrency)
        self._refused = False
        self._highest_cost: float | None = None if target.spends else 0.0

    @property
    def down(self) -> bool:
        return self._refused or self._health.down

    @property
    def cost_unseen(self) -> bool:
        return self._highest_cost is None

    def estimate(self, request: Request) -> float:
        return max(self._target.max_cost(request.input) or 0.0, self._highest_cost or 0.0)

    async def call(self, request: Request, hold: Hold, steps: list[_Step]) -> Answer | Failure:
        cache = self._terms.cache
        key = cache and self._target.cache_key(request.input)
        key = key and digest([key, request.repeat])
        if cache and key and (answer := cache.get(key)):
            steps.append((self._record(answer, cached=True), True))
            return answer
        result = await self._retrying(request, hold, steps)
        if cache and key and isinstance(result, Answer):
            cache.put(key, result)
        return result

    async def _retrying(self, request: Request, hold: Hold, steps: list[_Step]) -> Answer | Failure:
        started = monotonic()
        retries = count()
        while True:
            result = await self._paid_attempt(request, hold, steps)
            if isinstance(result, Answer) or result.category not in OUTAGE:
                self._refused = False
                return result
            if (pause := self._pause(result, next(retries))) is not None:
                await self._terms.brake.sleep(pause)
            if pause is None or self._terms.brake.halted.is_set():
                self._refused = result.category in FATAL
                self._health.lost(started)
                return result

    def _pause(self, failure: Failure, retry: int) -> float | None:
        """Seconds until the next try, or None to give up."""
        allowed = self._terms.retries
        if allowed is None:
            throttled = failure.category is Category.RATE_LIMITED and self._health.answering
            allowed = _RATE_LIMIT_RETRIES if throttled else DEFAULT_RETRIES
        if (
            retry >= allowed
            or failure.category not in TRANSIENT
            or not failure.retryable
            or self._health.down
        ):
            return None
        if failure.retry_after is not None:
            return failure.retry_after if failure.retry_after <= _MAX_RETRY_AFTER else None
        return min(_MAX_BACKOFF, _FIRST_BACKOFF * 2.0**retry) * random.uniform(0.75, 1)

    async def _paid_attempt(self, request: Request, hold: Hold, steps: list[_Step]) -> Answer | Failure:
        budget, target = self._terms.budget, self._target
        if not budget.limited or not target.spends:
            return await self._attempt(request, hold, steps, at_most=0.0)
        async with budget.one_at_a_time if self.cost_unseen else nullcontext():
            # The first attempt was admitted with its pair, on the estimate of that moment.
            at_most = self.estimate(request) if steps else target.max_cost(request.input) or 0.0
            if (budget.used_up and self._highest_cost != 0) or not budget.cover(hold, at_most):
                self._terms.brake.pull(Status.BUDGET_EXHAUSTED, budget.exhausted_reason)
                return Failure(Category.OVER_BUDGET, "the budget had no room for this call")
            return await self._attempt(request, hold, steps, at_most=max(at_most, self._highest_cost or 0.0))

    async def _attempt(
        self, request: Request, hold: Hold, steps: list[_Step], at_most: float
    ) -> Answer | Failure:
        async with self._health:
            started = monotonic()
            result = await self._within_deadline(request)
            elapsed_ms = round((monotonic() - started) * 1000, 3)
            if isinstance(result, Answer) or result.category not in OUTAGE:
                self._health.answered()
            elif result.category is Category.RATE_LIMITED:
                self._health.rate_limited(started)
        attempt = self._record(result)
        billable = isinstance(result, Answer) or result.billable
        steps.append((attempt, billable))
        if self._target.live:
            attempt.latency_ms = elapsed_ms
            if billable:
                self._terms.budget.charge(hold, attempt.cost_usd, at_most)
            if isinstance(result, Answer) or (billable and attempt.cost_usd is not None):
                self._highest_cost = max(self._highest_cost or 0.0, attempt.cost_usd or 0.0)
        return result

    async def _within_deadline(self, request: Request) -> Answer | Failure:
        try:
            async with asyncio.timeout(self._terms.timeout):
                result = await self._target.attempt(request)
            return settled(result) if isinstance(result, Answer) else result
        except TimeoutError:
            return Failure(self._target.on_timeout, f"no answer within {self._terms.timeout:g} s")
        except Exception as error:  # a fault in one attempt must not end the others
            return Failure(Category.APP_ERROR, f"{type(error).__name__}: {error}")

    def _record(self, result: Answer | Failure, *, cached: bool = False) -> Attempt:
        target = self._target
        attempt = Attempt(
            provider=target.provider, model=target.model, fallback_depth=self._depth, cached=cached
        )
        if answer := result if isinstance(result, Answer) else result.partial:
            attempt.served_model, attempt.usage = answer.model, answer.usage
            attempt.cost_usd, attempt.cost_source = answer.cost_usd, answer.cost_source
            attempt.latency_ms = answer.latency_ms
        if isinstance(result, Failure):
            attempt.error, attempt.error_category = result.message, result.category
        if attempt.cost_usd is None:
            attempt.cost_usd, attempt.cost_source = target.flat_cost(
                isinstance(result, Answer) or result.billable
            )
        return attempt
