"""A run's decision: each candidate is weighed against the baseline, and the best one's verdict stands."""

from msgspec.structs import replace

from gatewright.core.numbers import confidence, count
from gatewright.core.result import Decision, EarlyStop, Status, Verdict
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.policy.evidence import Evidence
from gatewright.policy.looks import LOOKS, Levels, Look, levels_at
from gatewright.policy.ranking import rank
from gatewright.policy.rules import Rules
from gatewright.policy.stability import instability
from gatewright.policy.summary import summarise
from gatewright.policy.verdict import weigh


def decide(
    evidence: Evidence, rules: Rules, status: Status = Status.COMPLETE, look: Look | None = None
) -> Decision:
    """Leaves `evidence` as it is, so a run may decide, add more and decide again.

    A run that may stop early gives the `look` that it has reached, however it ended.
    """
    levels = levels_at(look, rules.policy, len(evidence.candidates))
    arms = {name: summarise(ledger) for name, ledger in evidence.ledgers.items()}
    for name, ledger in evidence.ledgers.items():
        arms[name].unstable = instability(ledger, evidence.case_numbers)
    baseline = {BASELINE: arms[BASELINE]} if BASELINE in arms else {}
    decisions = {
        name: weigh(evidence.of_candidate(name), baseline | {CANDIDATE: arms[name]}, rules, status, levels)[0]
        for name in evidence.candidates
    }
    ranking = rank(decisions, rules.policy)
    best = ranking[0].name
    decision = decisions[best]
    if best != CANDIDATE:
        decision = replace(
            decision,
            chosen=best,
            ranking=ranking,
            arms=arms | {CANDIDATE: arms[best]},
            failures=evidence.failures(),
            missing_evidence=evidence.missing(),
        )
    if look:
        decision.early_stop = EarlyStop(look=look.number, looks=LOOKS, unrun_cases=look.unrun_cases)
    decision.reasons[1:1] = [*_on_choice(decision), *_on_stopping(decision), *_on_level(decision, levels)]
    return decision


def _on_choice(decision: Decision) -> list[str]:
    if len(decision.ranking) < 2:
        return []
    return [f"This is about {decision.chosen}, which ranks first of {len(decision.ranking)} candidates."]


def _on_stopping(decision: Decision) -> list[str]:
    stop = decision.early_stop
    if not (stop and stop.unrun_cases):
        return []
    where, cases = f"look {stop.look} of {stop.looks}", count(stop.unrun_cases, "case")
    if decision.status is not Status.STOPPED_EARLY:
        return [f"The run ended before {where}, with another {cases} not yet planned."]
    why = ": they were very unlikely to change the verdict" if decision.verdict is Verdict.HOLD else ""
    return [f"The run stopped early at {where}, which spared {cases}{why}."]


def _on_level(decision: Decision, levels: Levels) -> list[str]:
    chances = [count(len(decision.ranking), "candidate")] if len(decision.ranking) > 1 else []
    if decision.early_stop:
        chances.append(count(LOOKS, "look"))
    if not (chances and decision.comparison and decision.comparison.quality):
        return []
    return [
        f"The interval is taken at {confidence(2 * levels.each_look)}, to allow for {' and '.join(chances)}."
    ]
