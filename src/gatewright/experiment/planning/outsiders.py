"""Code from a fork or from Dependabot spends nothing. A run that is refused has no evidence: exit 3."""

from collections.abc import Iterable

from gatewright.core.errors import EvidenceError
from gatewright.suite.ci_event import current_event
from gatewright.suite.lanes import NIGHTLY, PROMOTION, SMOKE
from gatewright.targets import Target


def refuse_paid_lane(lane: str | None) -> None:
    """Before anything is imported or a key is missed."""
    if lane in (SMOKE, NIGHTLY, PROMOTION):
        _require_trust(f"the {lane} lane")


def refuse_paid_calls(targets: Iterable[Target]) -> None:
    """In any other run, those that are known to cost money: models, and apps with a price."""
    for target in targets:
        for each in (target, *target.fallbacks):
            if each.spends and (each.model or each.has_price):
                _require_trust(f"a paid call to {each.label}")


def _require_trust(what: str) -> None:
    if (event := current_event()) and not event.trusted:
        problem = f"nothing was evaluated: this job is refused {what}, because {event.distrust}"
        fix = "A maintainer can review the change, and run it from a branch of this repository."
        raise EvidenceError("", problem, fix)
