"""The promotion lane's conditions: a frozen, clean test split, and judges that can be believed."""

from collections.abc import Iterable, Iterator

from gatewright.core.trial import BASELINE
from gatewright.core.trust import Trust
from gatewright.curation.freezing import Frozen, contamination, contamination_error
from gatewright.experiment.planning.plan import Plan
from gatewright.experiment.running.recorder import Source
from gatewright.policy import fewest_cases_to_promote
from gatewright.targets.providers.names import family_of


def require_promotable(plan: Plan) -> Frozen:
    """Refuses, before anything is spent or used, a run that could not end in a sound PROMOTE."""
    dataset = plan.suite.section["dataset"]
    if BASELINE not in plan.arms:
        raise plan.suite.section.error(
            "the promotion lane needs a baseline", "Add the version in production."
        )
    if plan.frozen is None:
        fix = "Run `gatewright dataset split` and `freeze` on its file, and commit gatewright.lock."
        raise dataset.error("the promotion lane needs a frozen dataset", fix)
    if leaks := contamination(plan.dataset):
        raise contamination_error(plan.dataset, leaks)
    cases = plan.dataset.splits.count("test")
    needed = fewest_cases_to_promote(plan.rules.policy, len(plan.arms) - 1, early_stop=plan.early_stop)
    if cases < needed:
        problem = f"the test split has {cases:,} cases, too few for any PROMOTE: that takes {needed:,}"
        raise dataset.error(problem, "Add cases, then split and freeze again.")
    return plan.frozen


def promotion_blockers(plan: Plan, sources: Iterable[Source]) -> Iterator[str]:
    """Why a PROMOTE could not be believed."""
    if plan.manifest["altered"]:
        yield "The checks, cases or rules have changed since the test split was used, so this cannot promote."
    own = {
        family_of(name)
        for each in sources
        if each.arm != BASELINE
        for name in (each.asked, each.served)
        if name
    }
    for (name, _), (criterion, check) in plan.checklist.judges.items():
        if criterion.only_annotates or (criterion.gate is None and not criterion.weight):
            continue
        if criterion.trust is not Trust.TRUST:
            state = f"is {criterion.trust}" if criterion.trust else "has not been calibrated"
            yield f"The judge {name!r} {state}, so it cannot decide a promotion."
            yield "Once `gatewright calibrate` trusts it, `gatewright rescore` finishes this decision."
        if family_of(check.model.model or "") in own:
            yield f"The judge {name!r} is the candidate's own model, so it cannot promote it."
