"""Which checks apply to which case: the suite's, and the case's own."""

from functools import lru_cache
from itertools import count

import msgspec

from gatewright.checks.base import ModelCheck
from gatewright.checks.criterion import Criterion
from gatewright.core.case import Case
from gatewright.core.errors import InputError
from gatewright.suite.section import Section
from gatewright.targets import Host

MAX_CHECKS = 1000


class Checklist:
    """`validate` each case first: that is how the gates of the cases' own checks become known."""

    def __init__(self, section: Section, host: Host) -> None:
        self._folder, self._host = section.folder, host
        self.shared: dict[str, Criterion] = {}
        for item in section:
            self._add(self.shared, Criterion(item, host))
        self._filtered = any(criterion.section["where"].raw for criterion in self.shared.values())
        self._vetted: set[tuple[str, ...]] = set()
        self._roles = {name: _role(criterion) for name, criterion in self.shared.items()}
        self.own_contents: dict[str, str] = {}
        # Of the judges in use, one for each name and digest.
        self.judges: dict[tuple[str, str], tuple[Criterion, ModelCheck]] = {}
        self.on_tools: Criterion | None = None
        self._used: dict[str, None] = {}
        self._build = lru_cache(maxsize=4096)(self._build_own)

    def for_case(self, case: Case) -> dict[str, Criterion]:
        """By the name that each score is kept under. The result may be shared, so do not change it."""
        if not (case.checks or self._filtered):
            return self.shared
        if not case.checks:
            return {name: each for name, each in self.shared.items() if each.applies_to(case)}
        criteria = dict(self.shared)
        for spec in case.checks:
            self._add(criteria, self._build(msgspec.json.encode(spec)))
        return {name: each for name, each in criteria.items() if each.applies_to(case)}

    def validate(self, case: Case, turns: int = 1) -> tuple[str, ...]:
        """The names of the checks that apply. Raises `InputError` unless they can all give a score."""
        criteria = self.for_case(case)
        for criterion in criteria.values():
            criterion.validate(case, turns)
        names = tuple(criteria)
        if case.checks:
            self._vet(criteria)
        elif names not in self._vetted:
            self._vet(criteria)
            self._vetted.add(names)
        return names

    def _vet(self, criteria: dict[str, Criterion]) -> None:
        """What holds for these checks together, whichever case they are for."""
        _require_quality(criteria)
        self._used.update(dict.fromkeys(criteria))
        for name, criterion in criteria.items():
            if criterion.check.needs_tools:
                self.on_tools = criterion
            if isinstance(criterion.check, ModelCheck):
                self.judges.setdefault((name, criterion.check.digest), (criterion, criterion.check))
            elif name not in self.shared:
                self.own_contents |= criterion.manifest["contents"]

    def unused(self) -> list[Criterion]:
        return [criterion for name, criterion in self.shared.items() if name not in self._used]

    @property
    def gates(self) -> dict[str, float]:
        """The pass rate that each gate check requires."""
        return {
            name: gate for name, (gate, _) in self._roles.items() if gate is not None and name in self._used
        }

    @property
    def structure_checks(self) -> frozenset[str]:
        return frozenset(
            name for name, (_, structure) in self._roles.items() if structure and name in self._used
        )

    @property
    def names(self) -> list[str]:
        return list(self._used)

    def _build_own(self, spec: bytes) -> Criterion:
        # A case is data, so its checks read no environment.
        return Criterion(Section.of(msgspec.json.decode(spec), "", self._folder), self._host)

    def _add(self, criteria: dict[str, Criterion], criterion: Criterion) -> None:
        """Two checks of one kind become `contains` and `contains_2`."""
        if len(criteria) >= MAX_CHECKS:
            problem = f"there are more than the limit of {MAX_CHECKS:,} checks for one case"
            raise criterion.section.error(problem, "Give `contains` a list, or give cases their own checks.")
        if criterion.named and criterion.name in criteria:
            raise criterion.section.error(f"two checks are named {criterion.name!r}", "Rename one of them.")
        for number in count(1):
            name = criterion.name if number == 1 else f"{criterion.name}_{number}"
            # A name means one gate across all cases, so a case's own check may not take over another's.
            if name not in criteria and (criteria is self.shared or self._claim(name, criterion)):
                criteria[name] = criterion
                return

    def _claim(self, name: str, criterion: Criterion) -> bool:
        return self._roles.setdefault(name, _role(criterion)) == _role(criterion)


def _require_quality(criteria: dict[str, Criterion]) -> None:
    if not criteria:
        raise InputError(
            "", "no check applies", "Add `checks:` to the suite or to the case, or widen a `where`."
        )
    weighted = [each for each in counted_in_quality(criteria).values() if each.weight]
    # Gates stand in for quality by the user's choice, and not because a judge fell away.
    if any(each.only_annotates for each in criteria.values()) and all(
        each.gate is not None for each in weighted
    ):
        fix = "Improve the judge and calibrate it again, or add another check."
        raise InputError("", "quality rests on a judge that calibration rejected (REJECT_JUDGE)", fix)
    if not weighted:
        raise InputError("", "every check that applies has weight 0", "Give one of them a weight.")


def _role(criterion: Criterion) -> tuple[float | None, bool]:
    return criterion.gate, criterion.checks_structure


def counted_in_quality(criteria: dict[str, Criterion]) -> dict[str, Criterion]:
    """A trial's quality is over its checks that are not gates, or over all if all are."""
    return {
        name: each for name, each in criteria.items() if each.gate is None and not each.only_annotates
    } or criteria
