"""What a number of cases can show, worked out before any is run."""

from math import sqrt

from gatewright.policy.looks import LOOKS, Look, levels_at
from gatewright.policy.rules import Policy
from gatewright.stats.sample_size import MAX_CASES, cases_to_clear, detectable_drop


def fewest_cases_to_promote(policy: Policy, candidates: int, *, early_stop: bool) -> int:
    """With fewer, no route could be proven even if every case were a win."""
    levels = levels_at(Look(LOOKS, 0, False) if early_stop else None, policy, candidates)
    if policy.goal == "no_worse":
        margin, level = -policy.tolerated_drop, levels.once
    else:
        # The unseen case stands in the way of a saving on cost as much as in that of a gain of this size.
        kept = sqrt(1 - policy.cost_saving)
        margin, level = min(policy.promote_gain, (1 - kept) / (1 + kept)), levels.each_look
    return max(policy.min_cases, cases_to_clear(1.0, 0.0, margin, level) or MAX_CASES)


def detectable_change(cases: int, policy: Policy, candidates: int = 1) -> float | None:
    """The smallest drop in quality that is a REJECT in 80% of runs; None if there are too few cases for any.

    It assumes pass-or-fail scores, and that another 20% of the cases flip by chance, half of them each way.
    """
    return detectable_drop(cases, levels_at(None, policy, candidates).once, policy.reject_drop)
