"""A suite's `load:` section, validated: which cases each phase sends, and what it must achieve."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from math import ceil

from gatewright.experiment.planning.plan import Plan
from gatewright.experiment.planning.rules import limits_of
from gatewright.policy import PhasePlan
from gatewright.suite.load import LoadSettings, Phase
from gatewright.suite.section import Section
from gatewright.suite.where import Where

MAX_REQUESTS = 5_000_000


@dataclass(frozen=True)
class Leg:
    """A phase, with the dataset positions of its cases."""

    phase: Phase
    positions: list[int]
    rules: PhasePlan

    @property
    def requests(self) -> int | None:
        """How many it sends at most, or None where only its duration says."""
        phase = self.phase
        if phase.duration is None:
            return phase.requests or len(self.positions)
        by_rate = ceil(phase.rate * phase.duration) if phase.rate else None
        return min(filter(None, (phase.requests, by_rate)), default=None)

    def feed(self) -> Iterator[int]:
        return islice(cycle(self.positions), self.requests or MAX_REQUESTS)


def load_settings(section: Section) -> LoadSettings:
    if section.raw is None:
        raise section.error(
            "the suite has no `load` section", "Add one, such as load: {phases: [{name: a, batch: 10}]}"
        )
    return section.parse(LoadSettings, untouched=("tools",))


def legs_of(section: Section, settings: LoadSettings, plan: Plan) -> list[Leg]:
    legs: dict[str, Leg] = {}
    for place, phase in zip(section["phases"], settings.phases, strict=True):
        if phase.name in legs:
            raise place.error(f"two phases are named {phase.name!r}", "Rename one of them.")
        wanted = Where(place["where"])
        if not (positions := [at for at in plan.selection.sample if wanted(plan.dataset[at])]):
            problem = f"the phase {phase.name!r} has no cases"
            raise place["where"].error(problem, "Compare its `where` with the cases' metadata.")
        gates = limits_of(place["gates"], phase.gates, plan.checklist, under_load=True)
        leg = legs[phase.name] = Leg(phase, positions, PhasePlan(phase.name, phase.kind, phase.level, *gates))
        if (leg.requests or 0) > MAX_REQUESTS:
            raise place.error(
                f"a phase sends at most {MAX_REQUESTS:,} requests", "Shorten it, or lower its rate."
            )
    return list(legs.values())
