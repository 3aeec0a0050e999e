"""The generator watches itself, so that its own slowness is never reported as the server's."""

import asyncio
import errno
import os
from array import array
from collections.abc import Sequence
from time import monotonic

from gatewright.core.trial import Trial
from gatewright.policy import PhaseRun
from gatewright.stats.descriptive import percentile

_TICK_SECONDS = 0.01
# Lag matters once it is both noticeable and a real part of the latencies that were measured.
_NOTICEABLE_MS, _SHARE_OF_LATENCY = 50, 0.1
_OUR_LIMITS = [os.strerror(code) for code in (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL)]


class Vitals:
    """Of one phase. `origin` is when the whole load began."""

    def __init__(self, name: str, origin: float) -> None:
        self._name, self._origin, self._started = name, origin, monotonic()
        self.in_flight = self.peak = 0
        self.limit_reached: str | None = None
        self._loop_lags, self._send_lags, self._latencies = array("d"), array("d"), array("d")
        self._ticking = asyncio.create_task(self._tick())

    def sent(self, lag_ms: float) -> None:
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        self._send_lags.append(lag_ms)

    def answered(self, trial: Trial) -> None:
        self.in_flight -= 1
        self._latencies.append(trial.latency_ms or 0)
        if trial.error:
            self.limit_reached = next(
                (each for each in _OUR_LIMITS if each in trial.error), self.limit_reached
            )

    def finish(self, delays_ms: Sequence[float] = ()) -> PhaseRun:
        self._ticking.cancel()
        kinds = self._loop_lags, self._send_lags, delays_ms
        lag = max(percentile(sorted(lags), 95) if lags else 0 for lags in kinds)
        cause = self.limit_reached
        if not cause and lag > _NOTICEABLE_MS and self._latencies:
            slow = lag > _SHARE_OF_LATENCY * percentile(sorted(self._latencies), 50)
            cause = f"it ran {lag:,.0f} ms late" if slow else None
        bottleneck = cause and (
            f"The load generator was the bottleneck in the phase {self._name!r} ({cause}), so its "
            "figures are not the server's: lower the load, or give it a machine of its own."
        )
        return PhaseRun(self._started - self._origin, monotonic() - self._origin, self.peak, lag, bottleneck)

    async def _tick(self) -> None:
        while True:
            due, busy = monotonic() + _TICK_SECONDS, self.in_flight
            await asyncio.sleep(_TICK_SECONDS)
            # A pause must not thin out the lag, and a stall counts for every tick that it swallowed.
            if busy or self.in_flight:
                late = max(0, monotonic() - due)
                missed = range(int(late / _TICK_SECONDS) + 1)
                self._loop_lags.extend((late - tick * _TICK_SECONDS) * 1000 for tick in missed)
