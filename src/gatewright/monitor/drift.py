"""Each model and prompt in use, against the frozen reference."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gatewright.monitor.figures import CHECK, RECORDS, Figures, Rate, Version
from gatewright.monitor.findings import Question, Reading, chance_of_fall
from gatewright.monitor.objectives import QUALITY, Window
from gatewright.monitor.watch import Reference, Watch

_ALL = Version()
_MAX_GROUPS = 20


def drift(watch: Watch, windows: Sequence[Window], reference: Reference) -> Iterator[Question]:
    """A pair that the reference has too little of, such as a new one, is held to the reference as a whole."""
    min_count, margin = watch.settings.min_count, watch.settings.drift_margin
    frozen, grouped = _groups(reference.figures), [_groups(each.by_version.items()) for each in windows]
    rates = {name: name for name in ("completion", "accepted", "approval")}
    rates |= {name: CHECK + name for name in watch.checks}
    for group in _in_use(grouped, min_count):
        for name, key in rates.items():
            if (earlier := frozen[group].rate(key)).known < min_count:
                earlier = frozen[_ALL].rate(key)
            if earlier.known >= min_count and grouped[-1][group].rate(key).known:
                readings = [
                    _reading(window.name, groups[group].rate(key), earlier, margin)
                    for window, groups in zip(windows, grouped, strict=True)
                ]
                yield Question(
                    name, QUALITY, readings, model=group.model, prompt=group.prompt, reference=earlier.share
                )


def _groups(figures: Iterable[tuple[Version, Mapping[str, float]]]) -> dict[Version, Figures]:
    groups: dict[Version, Figures] = defaultdict(Figures)
    for version, each in figures:
        for group in {_ALL, version._replace(release=None)}:
            groups[group].add(each)
    return groups


def _in_use(grouped: Sequence[dict[Version, Figures]], min_count: int) -> list[Version]:
    """The busiest of the shortest window that can tell, so a version that was rolled back drops out."""
    groups = next((each for each in grouped if each[_ALL].amount(RECORDS) >= min_count), grouped[-1])
    records = {group: each.amount(RECORDS) for group, each in groups.items()}
    named = sorted((group for group in groups if group != _ALL), key=lambda group: -records[group])
    return named[:1] if named and records[named[0]] == records[_ALL] else [_ALL, *named[:_MAX_GROUPS]]


def _reading(window: str, seen: Rate, earlier: Rate, margin: float) -> Reading:
    least = max((earlier.share or 0.0) - margin, 0.0)
    fell = seen.share is not None and seen.share < least
    return Reading(window, seen.known, seen.share, least, chance_of_fall(seen, earlier) if fell else 1.0)
