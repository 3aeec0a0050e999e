"""Figures by the minute and the hour, so that reading a window does not take longer with more records."""

from collections import defaultdict
from collections.abc import Iterator
from math import ceil, floor

from msgspec.json import Decoder
from sqlalchemy import Connection, bindparam, select

from gatewright.monitor.figures import Figures, Version
from gatewright.store.rows import body
from gatewright.store.tables import production_records, production_tallies

MINUTE, HOUR, DAY = 60, 3600, 86_400
ByVersion = dict[Version, Figures]
_tallies, _records = production_tallies.c, production_records.c
_figures_in, version_in = Decoder(dict[str, int | float]).decode, Decoder(Version).decode


class Additions:
    def __init__(self, suite: str) -> None:
        self._suite = suite
        self._sums: dict[tuple[int, float, str], Figures] = defaultdict(Figures)

    def add(self, at: float, version: str, figures: Figures) -> None:
        for span in (MINUTE, HOUR):
            self._sums[span, at // span * span, version].add(figures)

    def write(self, connection: Connection) -> None:
        """Under the suite's lock."""
        known = select(_tallies.span, _tallies.start, _tallies.version, _tallies.figures).where(
            _tallies.suite == self._suite,
            _tallies.span.in_((MINUTE, HOUR)),
            _tallies.start.in_({start for _, start, _ in self._sums}),
        )
        changed = []
        for span, start, version, figures in connection.execute(known).all():
            if (more := self._sums.pop((span, start, version), None)) is not None:
                more.add(_figures_in(figures))
                changed.append(
                    {"of_span": span, "of_start": start, "of_version": version, "figures": body(more)}
                )
        if changed:
            its_row = (_tallies[name] == bindparam(f"of_{name}") for name in ("span", "start", "version"))
            connection.execute(
                production_tallies.update().where(_tallies.suite == self._suite, *its_row), changed
            )
        if self._sums:
            new = [
                {
                    "suite": self._suite,
                    "span": span,
                    "start": start,
                    "version": version,
                    "figures": body(sums),
                }
                for (span, start, version), sums in self._sums.items()
            ]
            connection.execute(production_tallies.insert(), new)


def between(connection: Connection, suite: str, start: float, end: float) -> ByVersion:
    """From `start` on, and before `end`."""
    sums: dict[str, Figures] = defaultdict(Figures)
    for span, since, until in _pieces(start, end, (HOUR, MINUTE)):
        if span:
            query = select(_tallies.version, _tallies.figures).where(
                _tallies.suite == suite,
                _tallies.span == span,
                _tallies.start >= since,
                _tallies.start < until,
            )
        else:
            query = select(_records.version, _records.figures).where(
                _records.suite == suite, _records.at >= since, _records.at < until
            )
        for version, figures in connection.execute(query):
            sums[version].add(_figures_in(figures))
    return {version_in(version): figures for version, figures in sums.items()}


def hourly(connection: Connection, suite: str, start: float) -> dict[float, Figures]:
    query = select(_tallies.start, _tallies.figures).where(
        _tallies.suite == suite, _tallies.span == HOUR, _tallies.start >= start
    )
    sums: dict[float, Figures] = defaultdict(Figures)
    for hour, figures in connection.execute(query.order_by(_tallies.start)):
        sums[hour].add(_figures_in(figures))
    return dict(sums)


def _pieces(start: float, end: float, spans: tuple[int, ...]) -> Iterator[tuple[int | None, float, float]]:
    """Whole hours, whole minutes around them, and around those, with no span, single records."""
    if start >= end:
        return
    if not spans:
        yield None, start, end
        return
    span, finer = spans[0], spans[1:]
    first, last = ceil(start / span) * span, floor(end / span) * span
    if first >= last:
        yield from _pieces(start, end, finer)
    else:
        yield span, first, last
        yield from _pieces(start, first, finer)
        yield from _pieces(last, end, finer)
