"""Calls to one target: cache, deadline, retries and cost, with every attempt on record."""

import random
from contextlib import nullcontext
from itertools import count
from time import monotonic, time

from gatewright.core.answer import Answer
from gatewright.core.digest import digest
from gatewright.core.failure import FATAL, OUTAGE, TRANSIENT, Category, Failure
from gatewright.core.result import Status
from gatewright.core.trial import Attempt
from gatewright.runner.attempt import attempt_within
from gatewright.runner.budget import Hold
from gatewright.runner.health import Health
from gatewright.runner.terms import Terms
from gatewright.targets import Request, Target
from gatewright.targets.answers import settled

DEFAULT_RETRIES = 3
_RATE_LIMIT_RETRIES = 12
_FIRST_BACKOFF, _MAX_BACKOFF, _MAX_RETRY_AFTER = 0.5, 8.0, 120.0
_PROBE_EVERY = 20
# An attempt, and whether it may have been billed.
Step = tuple[Attempt, bool]


class Route:
    """The target itself at depth 0, or one of its fallbacks."""

    def __init__(self, target: Target, depth: int, terms: Terms) -> None:
        self._target, self._depth, self._terms = target, depth, terms
        self._health = Health(terms.concurrency)
        self.refused = self._hangs = False
        self.label, self._skipped = target.label, 0
        self._draws_on_budget = terms.budget.limited and target.spends
        self._highest_cost: float | None = None if target.spends else 0.0

    @property
    def down(self) -> bool:
        return self.refused or self._health.down

    @property
    def cost_unseen(self) -> bool:
        return self._highest_cost is None

    def estimate(self, request: Request) -> float:
        return max(self._target.max_cost(request.input) or 0.0, self._highest_cost or 0.0)

    def worth_skipping(self) -> bool:
        """A target that hangs would cost every trial its whole timeout, so it is only probed."""
        self._skipped += 1
        return self._hangs and self.down and self._skipped % _PROBE_EVERY != 0

    async def call(self, request: Request, hold: Hold, steps: list[Step]) -> Answer | Failure:
        cache = self._terms.cache
        key = cache and self._target.cache_key(request.input)
        key = key and digest([key, request.repeat])
        if cache and key and (answer := cache.get(key)):
            steps.append((self._record(answer, cached=True), True))
            self._saw_cost(answer.cost_usd or 0.0)
            return answer
        started, retries = monotonic(), count()
        while True:
            attempt = self._paid_attempt if self._draws_on_budget else self._attempt
            result = await attempt(request, hold, steps)
            if isinstance(result, Answer) or result.category not in OUTAGE:
                break
            if (pause := self._pause(result, next(retries))) is not None:
                await self._terms.brake.sleep(pause)
            if pause is None or self._terms.brake.halted.is_set():
                self._give_up(result, started)
                return result
        self.refused = False
        if cache and key and isinstance(result, Answer):
            cache.put(key, result)
        return result

    def _give_up(self, failure: Failure, started: float) -> None:
        # While other calls get through, a 403 is about this case and not about the key.
        one_case = failure.category is Category.AUTH and self._health.answering
        self.refused = failure.category in FATAL and not one_case
        self._hangs = failure.category is Category.PROVIDER_TIMEOUT
        self._health.lost(started)

    def _pause(self, failure: Failure, retry: int) -> float | None:
        """Seconds until the next try, or None to give up."""
        allowed = self._terms.retries
        if allowed is None:
            throttled = failure.category is Category.RATE_LIMITED and self._health.answering
            allowed = _RATE_LIMIT_RETRIES if throttled else DEFAULT_RETRIES
        hopeless = failure.category not in TRANSIENT or not failure.retryable or self._health.down
        if hopeless or retry >= allowed:
            return None
        pause = failure.retry_after
        if pause is None:
            pause = min(_MAX_BACKOFF, _FIRST_BACKOFF * 2.0**retry) * random.uniform(0.75, 1)
        dead = failure.category is not Category.RATE_LIMITED and self._health.silent_after(pause)
        return None if dead or pause > _MAX_RETRY_AFTER else pause

    async def _paid_attempt(self, request: Request, hold: Hold, steps: list[Step]) -> Answer | Failure:
        budget, target = self._terms.budget, self._target
        async with budget.one_at_a_time if self.cost_unseen else nullcontext():
            # The first attempt was admitted with its pair, on the estimate of that moment.
            at_most = self.estimate(request) if steps else target.max_cost(request.input) or 0.0
            if (budget.used_up and self._highest_cost != 0) or not budget.cover(hold, at_most):
                self._terms.brake.pull(Status.BUDGET_EXHAUSTED, budget.exhausted_reason)
                return Failure(Category.OVER_BUDGET, "the budget had no room for this call")
            presumed = max(at_most, self._highest_cost or 0.0) or target.likely_cost(request.input) or 0.0
            return await self._attempt(request, hold, steps, presumed)

    async def _attempt(
        self, request: Request, hold: Hold, steps: list[Step], presumed: float = 0.0
    ) -> Answer | Failure:
        """`presumed` is what the call counts as, should it not say what it cost."""
        async with self._health:
            started_at, started = time(), monotonic()
            result = await attempt_within(self._terms.timeout, self._target, request)
            result = settled(result) if isinstance(result, Answer) else result
            elapsed_ms = round((monotonic() - started) * 1000, 3)
            if isinstance(result, Answer) or result.category not in OUTAGE:
                self._health.answered()
            elif result.category is Category.RATE_LIMITED and self._terms.slow_down:
                self._health.rate_limited(started)
        attempt = self._record(result)
        billable = isinstance(result, Answer) or result.billable
        steps.append((attempt, billable))
        if self._target.live:
            attempt.started_at, attempt.latency_ms = started_at, attempt.latency_ms or elapsed_ms
            if billable:
                self._terms.budget.charge(hold, attempt.cost_usd, presumed)
                self._saw_cost(presumed if attempt.cost_usd is None else attempt.cost_usd)
        return result

    def _saw_cost(self, cost: float) -> None:
        self._highest_cost = max(self._highest_cost or 0.0, cost)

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
