"""Takes one destination's rows out of the outbox, and settles each by what became of it."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from time import time

from gatewright.core.errors import EvidenceError, described
from gatewright.store.outbox import BATCH_BYTES, Batch, Outbox
from gatewright.tracing.client import Fate, Undelivered
from gatewright.tracing.destination import Destination

# Langfuse may take 30 s or more to show what it accepted. Spans unseen after this long did not arrive.
SETTLE_SECONDS = 60.0
LOOK_AGAIN_SECONDS = 3.0
# Rows gather for this long, which keeps requests few and large.
GATHER_SECONDS = 2.0
_CLOSING_POLL_SECONDS, _FIRST_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS = 0.2, 0.5, 30


class Courier:
    """`runs` are the numbers of those whose rows it takes; None stands for rows of no run."""

    def __init__(
        self,
        outbox: Outbox,
        destination: Destination,
        runs: Sequence[int | None],
        redact: Callable[[str], str],
    ) -> None:
        self._outbox, self._destination, self._runs, self._redact = outbox, destination, runs, redact
        # Shrinks to what the receiver takes. Many a proxy stops at 1 MB.
        self._batch_bytes = BATCH_BYTES
        # A fault on our side, which the outbox therefore may not know of.
        self.fault: str | None = None

    async def work(self, closing: asyncio.Event) -> None:
        """Until `closing` is set and nothing more can be done. Cancel it to stop sooner."""
        try:
            _, drained = await asyncio.gather(self._destination.find_links(), self._keep_sending(closing))
            if drained:
                await self._destination.find_links()
        except Exception as error:  # an export must never fail the trials
            self.fault = self._printable(described(error))

    async def _keep_sending(self, closing: asyncio.Event) -> bool:
        backoff = _FIRST_BACKOFF_SECONDS
        while True:
            last_round = closing.is_set()  # read first: rows may come until then
            try:
                if await self._drain():
                    if last_round:
                        return True
                    backoff = _FIRST_BACKOFF_SECONDS
                pause = _CLOSING_POLL_SECONDS if last_round else GATHER_SECONDS
            except (Undelivered, EvidenceError) as failure:
                if last_round and (isinstance(failure, EvidenceError) or failure.fate is Fate.MISDIRECTED):
                    return False
                pause, backoff = backoff, min(2 * backoff, _MAX_BACKOFF_SECONDS)
                if isinstance(failure, Undelivered) and failure.wait:
                    await asyncio.sleep(failure.wait)
                    continue
            if last_round:
                await asyncio.sleep(pause)
            elif await _is_set_within(closing, pause):
                backoff = _FIRST_BACKOFF_SECONDS

    async def _drain(self) -> bool:
        """Whether nothing is left. Rows in doubt come last, so that they hold up no others."""
        outbox, address = self._outbox, self._destination.address
        # Without an end to the round, a busy run would send each commit's few rows on their own.
        newest = outbox.newest()
        for run in self._runs:
            while batch := outbox.claim(address, run, newest, self._batch_bytes):
                await self._send(batch)
        for run in self._runs:
            while batch := outbox.claim_doubtful(address, run):
                await self._look_for(batch)
        return all(outbox.is_empty(address, run) for run in self._runs)

    async def _send(self, batch: Batch) -> None:
        try:
            rejected, reason = await self._destination.send(batch)
        except asyncio.CancelledError:
            self._outbox.mark_doubtful(batch, "No reply came in time.")
            raise
        except Undelivered as failure:
            if failure.fate is Fate.TOO_LARGE and len(batch.items) > 1:
                self._batch_bytes = sum(len(item.body.encode()) for item in batch.items) // 2
                self._outbox.release(batch)
                return
            if failure.fate not in (Fate.REFUSED, Fate.TOO_LARGE):
                settle = self._outbox.mark_doubtful if failure.fate is Fate.UNKNOWN else self._outbox.release
                settle(batch, self._printable(failure.message))
                raise
            rejected, reason = sum(item.amount for item in batch.items), failure.message
        if rejected > 0:
            self._outbox.mark_rejected(batch, rejected, self._printable(reason or "No reason was given."))
        else:
            self._outbox.mark_sent(batch)

    async def _look_for(self, batch: Batch) -> None:
        if batch.kind == "scores" or not self._destination.duplicates_spans:  # safe to repeat
            self._outbox.release(batch)
            return
        settled, error = time() - SETTLE_SECONDS, None
        try:
            self._outbox.mark_sent(batch.of(await self._destination.arrived(batch)))
            # Each step takes only the rows that the one before has left claimed.
            self._outbox.release(batch.of(item for item in batch.items if item.tried_at <= settled))
        except Undelivered as failure:
            error = self._printable(f"Spans in doubt could not be read back. {failure.message}")
            raise
        finally:
            self._outbox.keep_doubtful(batch, LOOK_AGAIN_SECONDS, error)

    def _printable(self, message: str) -> str:
        """A receiver's error may be binary, and PostgreSQL cannot keep a NUL."""
        return "".join(each if each.isprintable() else " " for each in self._redact(message))


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
