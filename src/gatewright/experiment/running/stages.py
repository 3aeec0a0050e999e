"""The portions that a run's cases come in, between which it looks at the evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

from gatewright.experiment.planning.plan import Plan
from gatewright.policy import LOOKS, Evidence, Look, is_behind, may_stop


@dataclass(frozen=True)
class Stage:
    """Of an `optional` stage, only the cases that the budget reaches are planned."""

    positions: Sequence[int]
    look: Look | None = None
    optional: bool = False


def stages_of(plan: Plan, evidence: Evidence) -> Iterator[Stage]:
    """Each stage is finished before the next is asked for, so a look sees a complete prefix."""
    if plan.early_stop:
        yield from _tenths(plan, evidence)
        return
    yield Stage(plan.selection.sample, plan.last_look)
    if plan.selection.reserve and is_behind(evidence, plan.rules):
        yield Stage(plan.selection.reserve, optional=True)


def _tenths(plan: Plan, evidence: Evidence) -> Iterator[Stage]:
    order, start = plan.selection.sample, 0
    gated = plan.rules.check_gates.keys()
    critical = plan.dataset.critical
    for number in range(1, LOOKS + 1):
        end = ceil(len(order) * number / LOOKS)
        needed = any(at in critical or not gated.isdisjoint(plan.check_names[at]) for at in order[end:])
        look = Look(number, unrun_cases=len(order) - end, gates_need_unrun=needed)
        yield Stage(order[start:end], look)
        if look.unrun_cases and may_stop(evidence, plan.rules, look):
            return
        start = end
