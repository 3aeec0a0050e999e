"""A target on a cluster, which notes what the cluster cost it."""

from gatewright.cluster.link import RayLink
from gatewright.remote.target import RemoteTarget
from gatewright.stats.descriptive import percentile
from gatewright.targets import Target

_NOTICEABLE_DELAY_MS = 50


class RayTarget(RemoteTarget):
    def __init__(self, local: Target, arm: str, link: RayLink) -> None:
        super().__init__(local, arm, link)
        self._ray = link

    async def close(self) -> None:
        await super().close()
        if self._ray.deaths:
            self.notes.append(self._losses())
        delays = sorted(self.delays_ms)
        if delays and (delay := percentile(delays, 95)) > _NOTICEABLE_DELAY_MS:
            self.notes.append(f"Ray held calls up by {delay:,.0f} ms (p95), which their latencies leave out")

    def _losses(self) -> str:
        note = f"Ray workers lost: {self._ray.deaths:,}; calls sent again: {self.tally.resent:,}"
        if self.tally.resent_usd:
            note += f", which may have cost ${self.tally.resent_usd:.3g} more than the spend shows"
        if self.code_root:
            note += ". Effects that those workers saw outside any trial are unknown"
        return note
