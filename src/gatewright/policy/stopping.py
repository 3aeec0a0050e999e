"""Whether a run needs more cases: after a look under early stopping, or after a smoke run's first ones."""

from gatewright.core.result import ExitCode, Gate, Status
from gatewright.core.trial import BASELINE
from gatewright.policy.evidence import Evidence
from gatewright.policy.gates import EVIDENCE_GATES, holds_for_unrun
from gatewright.policy.ledger import Column, known
from gatewright.policy.looks import Levels, Look, levels_at
from gatewright.policy.metrics import metric_named
from gatewright.policy.rules import Rules, at_least
from gatewright.policy.summary import summarise
from gatewright.policy.verdict import weigh
from gatewright.stats.descriptive import mean
from gatewright.stats.sequential import conditional_power

FUTILE_BELOW = 0.02
_FIRST_FUTILE_LOOK = 3


def may_stop(evidence: Evidence, rules: Rules, look: Look) -> bool:
    """True once every candidate is settled. Too little evidence settles nothing."""
    levels = levels_at(look, rules.policy, len(evidence.candidates))
    return all(_is_settled(evidence.of_candidate(name), rules, look, levels) for name in evidence.candidates)


def is_behind(evidence: Evidence, rules: Rules) -> bool:
    """Whether any candidate's mean difference is a drop that would matter, be it real or noise."""
    if BASELINE not in evidence.ledgers:
        return False
    before = evidence.ledgers[BASELINE].by_case(Column.QUALITY)
    for name in evidence.candidates:
        after = evidence.ledgers[name].by_case(Column.QUALITY)
        delta = mean(known(new - old for old, new in zip(before, after, strict=True)))
        if delta is not None and not at_least(delta, -rules.policy.reject_drop):
            return True
    return False


def _is_settled(evidence: Evidence, rules: Rules, look: Look, levels: Levels) -> bool:
    arms = {name: summarise(ledger) for name, ledger in evidence.ledgers.items()}
    decision, contest = weigh(evidence, arms, rules, Status.STOPPED_EARLY, levels, in_full=False)
    if decision.exit_code == ExitCode.REJECTED:
        return True
    if contest is None or decision.verdict is None or look.gates_need_unrun:
        return False
    if not all(_stays_passed(gate, evidence, levels) for gate in decision.gates):
        return False
    routes = contest.summary.routes
    if any(route.proven for route in routes):
        return True
    # Any route but quality is tested at the last look, so while one is open the rest of the run matters.
    if look.number < _FIRST_FUTILE_LOOK or len(routes) > 1:
        return False
    cases = len(evidence.case_numbers)
    done = cases / (cases + look.unrun_cases)
    return conditional_power(contest.smallest_p_value(), done, levels.last_look) < FUTILE_BELOW


def _stays_passed(gate: Gate, evidence: Evidence, levels: Levels) -> bool:
    """A gate on a check or on critical cases has had all its trials. Others could still turn."""
    if gate.name in EVIDENCE_GATES or metric_named(gate.name) is None:
        return True
    return holds_for_unrun(gate, evidence, levels.unrun_cases, levels.once)
