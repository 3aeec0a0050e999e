"""Finds out, before any call, that a case cannot be sent or scored, or that a budget cannot be kept."""

from collections.abc import Iterable, Mapping

from gatewright.checks import Checklist
from gatewright.core.case import Case
from gatewright.core.errors import InputError
from gatewright.core.redaction import Redactor
from gatewright.datasets import Dataset
from gatewright.runner.conversation import calls_for
from gatewright.targets import Target
from gatewright.targets.python.twins import require_apart


def validate_cases(
    dataset: Dataset,
    positions: list[int],
    arms: Mapping[str, Target],
    checklist: Checklist,
    redactor: Redactor,
) -> dict[int, tuple[str, ...]]:
    """The names of the checks that apply to each case."""
    names: dict[int, tuple[str, ...]] = {}
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}
    for position in sorted(positions):
        case = dataset[position]
        try:
            found = _validate(case, arms.values(), checklist, redactor)
        except InputError as error:
            problem = f"case {case.id!r}: {error.problem}" + (f" (at {error.where})" if error.where else "")
            raise InputError(dataset.where(position), problem, error.fix) from None
        names[position] = shared.setdefault(found, found)
    # A lane's sample may miss a rare kind of case. A filter that no case at all has is a mistake.
    for criterion in checklist.unused():
        if not any(map(criterion.applies_to, dataset)):
            fix = "Compare its `where` with the cases' metadata."
            raise criterion.section["where"].error(f"the check {criterion.name!r} applies to no case", fix)
    return names


def _validate(
    case: Case, arms: Iterable[Target], checklist: Checklist, redactor: Redactor
) -> tuple[str, ...]:
    if redactor.text(case.id) != case.id:
        raise InputError(
            "", "its id holds a secret or matches `redact`", "Ids are kept as they are: change it."
        )
    inputs = calls_for(case.input)
    for target in arms:
        for input in inputs:
            target.validate(input)
    return checklist.validate(case, len(inputs))


def require_prices(targets: Iterable[Target], *, of_apps: bool) -> None:
    """A lane's budget caps what is known of an app's spend. A budget in the suite is a promise."""
    for target in targets:
        for each in (target, *target.fallbacks):
            if each.live and not each.has_price and (of_apps or each.model):
                raise each.section.error(
                    f"{each.label} has no price, so no budget can hold it", each.price_hint
                )


def require_tool_reports(arms: Iterable[Target], checklist: Checklist) -> None:
    for target in arms:
        if checklist.on_tools and not target.reports_tools:
            problem = f"{target.label} reports no tool calls, so {checklist.on_tools.name!r} would see none"
            raise target.section.error(
                problem, "Give a recording a `tools` column, or an app `read: {tools: ...}`."
            )


def require_versions_apart(arms: Iterable[Target]) -> None:
    """Again after the run, for what was imported inside a function."""
    require_apart({target.code_root for target in arms if target.code_root})
