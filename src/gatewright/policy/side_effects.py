"""Blocked side effects: the one gate that a suite cannot set, and what to say of them."""

from gatewright.core.numbers import count
from gatewright.core.result import Gate
from gatewright.core.text import shortened
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.policy.evidence import Evidence
from gatewright.policy.ledger import Ledger

SIDE_EFFECTS = "side_effects"
_NAMED_EFFECTS = 3


def side_effects_gate(evidence: Evidence) -> list[Gate]:
    """There is one only if something was blocked: that nothing was is no proof that nothing happened."""
    tried = {arm: ledger.side_effects for arm, ledger in evidence.ledgers.items()}
    if not any(tried.values()):
        return []
    candidate = evidence.ledgers[CANDIDATE]
    gate = Gate(
        name=SIDE_EFFECTS,
        value=tried[CANDIDATE],
        threshold=0,
        bound="max",
        unit="count",
        passed=not tried[CANDIDATE],
        known=sum(candidate.arrived),
        total=candidate.planned,
    )
    if BASELINE in tried:
        gate.baseline_value, gate.baseline_passed = tried[BASELINE], not tried[BASELINE]
    return [gate]


def by_candidate(evidence: Evidence) -> list[str]:
    ledger = evidence.ledgers[CANDIDATE]
    if not ledger.side_effects:
        return []
    fix = "If it is intended, mark it as an effect with a `stand_in`, or list its host in `allow_hosts`."
    return [f"The candidate tried a side effect, which was blocked: {_tried(ledger)}.", fix]


def by_baseline(evidence: Evidence) -> list[str]:
    ledger = evidence.ledgers.get(BASELINE)
    if not (ledger and ledger.side_effects):
        return []
    if evidence.ledgers[CANDIDATE].side_effects:
        return [f"The baseline tried one too: {_tried(ledger)}."]
    missing = ", but leaves those trials without a score to compare with" if ledger.blocked_trials else ""
    return [
        f"Only the baseline tried a side effect, which was blocked: {_tried(ledger)}. "
        f"That does not count against the candidate{missing}."
    ]


def effect_detail(detail: str) -> str:
    return f"({shortened(detail, 100)})"


def _tried(ledger: Ledger) -> str:
    commonest = sorted(ledger.blocked.problems(""), key=lambda each: -each.count)
    found = [(each.category, each.message, f"in {count(each.count, 'trial')}") for each in commonest]
    strays = {effect.name: effect.detail for effect in ledger.stray_effects if effect.blocked}
    found += [(name, detail, "outside any trial") for name, detail in sorted(strays.items())]
    named = [f"{name} {effect_detail(detail)} {where}" for name, detail, where in found[:_NAMED_EFFECTS]]
    return ", ".join(named) + (f" and {len(found) - len(named)} more" if len(found) > len(named) else "")
