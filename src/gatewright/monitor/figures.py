"""What is known of a record, or of any number of them, as sums. Nothing here is content."""

from collections.abc import Iterable, Mapping
from math import ceil, log
from typing import NamedTuple, Self

RECORDS = "records"
# Records to which a judge applies, that waited for it in vain, and that found no room in the review queue.
JUDGEABLE, UNJUDGED, UNQUEUED = "judgeable", "unjudged", "unqueued"
CHECK = "check:"
_LATENCY = "ms:"
# Each bin of latencies ends this much above the one before.
_BIN_RATIO = 1.1


class Version(NamedTuple):
    model: str | None = None
    prompt: str | None = None
    release: str | None = None


class Rate(NamedTuple):
    good: int
    known: int

    @property
    def share(self) -> float | None:
        return self.good / self.known if self.known else None


class Figures(dict[str, float]):
    @classmethod
    def sum(cls, parts: Iterable[Mapping[str, float]]) -> Self:
        total = cls()
        for part in parts:
            total.add(part)
        return total

    def add(self, other: Mapping[str, float]) -> None:
        for name, amount in other.items():
            self[name] = self.get(name, 0) + amount

    def amount(self, name: str) -> int:
        return int(self.get(name, 0))

    def note(self, name: str, good: bool | None) -> None:
        """One record's part in a rate. None is no part."""
        if good is not None:
            self[f"of:{name}"] = 1
        if good:
            self[f"ok:{name}"] = 1

    def rate(self, name: str) -> Rate:
        return Rate(self.amount(f"ok:{name}"), self.amount(f"of:{name}"))

    def note_cost(self, usd: float) -> None:
        self.update(priced=1, usd=usd, usd_squared=usd**2)

    @property
    def priced(self) -> int:
        return self.amount("priced")

    @property
    def mean_cost(self) -> float | None:
        return self["usd"] / self.priced if self.priced else None

    @property
    def variance_of_mean_cost(self) -> float:
        spread = self["usd_squared"] - self["usd"] ** 2 / self.priced
        return max(spread, 0.0) / max(self.priced - 1, 1) / self.priced

    def note_latency(self, milliseconds: float) -> None:
        self[f"{_LATENCY}{_bin_of(milliseconds)}"] = 1

    def within(self, milliseconds: float) -> Rate:
        """Of the timed records, those that took no longer, to the end of its bin."""
        bins, last = self._latencies(), _bin_of(milliseconds)
        return Rate(sum(number for at, number in bins if at <= last), sum(number for _, number in bins))

    @property
    def p95(self) -> float | None:
        """The end of its bin."""
        bins = self._latencies()
        left = ceil(0.95 * sum(number for _, number in bins))
        for at, number in bins:
            if (left := left - number) <= 0:
                return _BIN_RATIO**at
        return None

    def _latencies(self) -> list[tuple[int, int]]:
        timed = (name for name in self if name.startswith(_LATENCY))
        return sorted((int(name.removeprefix(_LATENCY)), self.amount(name)) for name in timed)


def _bin_of(milliseconds: float) -> int:
    return ceil(round(log(max(milliseconds, 1), _BIN_RATIO), 9))
