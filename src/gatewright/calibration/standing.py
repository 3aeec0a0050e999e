"""From agreement with people to what a judge may do."""

from collections.abc import Iterator
from typing import NamedTuple

from gatewright.core.numbers import count, percent, share
from gatewright.core.trust import Trust
from gatewright.stats.agreement import Agreement

REJECT_KAPPA, TRUST_KAPPA = 0.40, 0.60
MIN_CASES = 30
# One failed answer among thirty says nothing of how a judge treats failures.
MIN_OF_EACH_LABEL = 5
MIN_RATE, UNATTENDED_RATE = 0.70, 0.90
# The replies that parse may be the easy ones, so they vouch for a judge only while they are most of them.
MAX_INVALID, REJECT_INVALID = 0.20, 0.50


class Standing(NamedTuple):
    trust: Trust
    unattended: bool
    reasons: list[str]

    @property
    def may(self) -> str:
        if self.trust is Trust.REJECT_JUDGE:
            return "annotate only: its weight is 0 in every lane"
        if self.trust is Trust.ANNOTATE_ONLY:
            return "rank experiments, but not decide a promotion"
        if self.unattended:
            return "decide a promotion, and approve or reject unattended"
        return "decide a promotion, but not approve or reject unattended"


def standing_of(agreement: Agreement, invalid: int) -> Standing:
    rows = sum(agreement.counts) + invalid
    for trust, kappa, invalid_share in (
        (Trust.REJECT_JUDGE, REJECT_KAPPA, REJECT_INVALID),
        (Trust.ANNOTATE_ONLY, TRUST_KAPPA, MAX_INVALID),
    ):
        reasons = []
        if agreement.kappa and agreement.kappa.value < kappa:
            reasons.append(f"Kappa is {agreement.kappa.value:.4f}, under {kappa:.2f}.")
        if rows and invalid / rows > invalid_share:
            reasons.append(f"{share(invalid, rows)} of its labels are invalid, over {invalid_share:.0%}.")
        if reasons:
            return Standing(trust, False, [*reasons, *_shortfalls(agreement)])
    if shortfalls := list(_shortfalls(agreement)):
        return Standing(Trust.ANNOTATE_ONLY, False, shortfalls)
    unattended = all(rate and rate.value > UNATTENDED_RATE for rate in (agreement.tpr, agreement.tnr))
    reasons = [
        f"Kappa is at least {TRUST_KAPPA:.2f} on {count(agreement.cases, 'case')}.",
        f"TPR and TNR are both over {UNATTENDED_RATE:.0%}."
        if unattended
        else f"TPR and TNR are at least {MIN_RATE:.0%}. Unattended use needs over {UNATTENDED_RATE:.0%}.",
    ]
    return Standing(Trust.TRUST, unattended, reasons)


def _shortfalls(agreement: Agreement) -> Iterator[str]:
    """Kappa is undefined only where TPR or TNR is too."""
    if agreement.cases < MIN_CASES:
        yield f"It was measured on {count(agreement.cases, 'case')}, and trust takes {MIN_CASES}."
    counts = agreement.counts
    rates = (
        ("TPR", agreement.tpr, "passed", counts.tp + counts.fn),
        ("TNR", agreement.tnr, "failed", counts.tn + counts.fp),
    )
    for name, rate, verb, answers in rates:
        if rate is None:
            yield f"{name} is undefined: it judged no answer that people {verb}."
        elif answers < MIN_OF_EACH_LABEL:
            yield f"People {verb} only {count(answers, 'answer')}, and trust takes {MIN_OF_EACH_LABEL}."
        elif rate.value < MIN_RATE:
            yield f"{name} is {percent(rate.value, against=MIN_RATE)}, under {MIN_RATE:.0%}."
