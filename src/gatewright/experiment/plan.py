"""Everything that a run will do, built and validated before the first call."""

from contextlib import ExitStack
from functools import cached_property
from hashlib import blake2b
from os import PathLike
from typing import Any

from msgspec import to_builtins

from gatewright import __version__
from gatewright.checks import Checklist
from gatewright.core.case import Case
from gatewright.core.digest import digest
from gatewright.core.errors import InputError
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.datasets import Columns, Dataset, dataset_from, inline_dataset, load_dataset
from gatewright.experiment.rules import rules_of
from gatewright.policy import ArmPlan
from gatewright.suite.settings import DatasetSettings, Suite
from gatewright.targets import Host, Target, build_target


class Plan:
    """`order` holds the dataset positions of the cases to run, in the order that they run."""

    def __init__(self, suite: Suite, host: Host, cleanup: ExitStack) -> None:
        self.suite, self.settings = suite, suite.settings
        self.checklist = Checklist(suite.section["checks"], host)
        names = [BASELINE, CANDIDATE] if BASELINE in suite.section.raw else [CANDIDATE]
        self.arms = {name: build_target(suite.section[name], host) for name in names}
        self.dataset = cleanup.enter_context(_dataset_of(suite))
        self.redactor = host.environment.redactor()
        self.budget_usd = self.settings.budget_usd
        self.repeats = {name: self._repeats_of(target) for name, target in self.arms.items()}
        self.order = self._choose_cases()
        self.check_names = self._validate_cases()
        self.rules = rules_of(suite, self.checklist)
        self._require_prices()

    @property
    def trials(self) -> int:
        return len(self.order) * sum(self.repeats.values())

    @property
    def arm_plans(self) -> dict[str, ArmPlan]:
        return {
            name: ArmPlan(
                self.redactor.text(target.label),
                target.manifest["digest"],
                target.model is not None,
                target.barrier,
            )
            for name, target in self.arms.items()
        }

    @property
    def notes(self) -> list[str]:
        notes = [
            f"{name.capitalize()}: {note}." for name, target in self.arms.items() for note in target.notes
        ]
        if len({target.manifest["digest"] for target in self.arms.values()}) < len(self.arms):
            notes.append("The baseline and the candidate have the same digest: any difference is noise.")
        if held_out := self.dataset.splits.count("test"):
            notes.append(f"The test split ({held_out:,} of {len(self.dataset):,} cases) was held out.")
        return notes

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """`fingerprint` covers what is measured; `digest` also covers how often, and how it is judged."""
        arms = {name: {"label": target.label, **target.manifest} for name, target in self.arms.items()}
        checks = {name: criterion.manifest for name, criterion in self.checklist.shared.items()}
        parts = {
            "dataset": self.dataset.digest,
            "targets": digest({name: arm["digest"] for name, arm in arms.items()}),
            "checks": digest(
                [{name: check["digest"] for name, check in checks.items()}, self.checklist.own_contents]
            ),
        }
        protocol = {
            "repeats": self.repeats,
            "timeout": self.settings.timeout,
            "measure_reliability": self.settings.measure_reliability,
            "rules": to_builtins(self.rules, order="sorted"),
        }
        shown = self.redactor.data(to_builtins({"arms": arms, "checks": checks}, enc_hook=repr))
        identity = {"digest": digest([parts, protocol]), "fingerprint": digest(parts), "parts": parts}
        return {"gatewright": __version__, **identity, **shown, **protocol}

    def _repeats_of(self, target: Target) -> int:
        wanted, recorded = self.settings.repeats, target.recorded_repeats
        return min(wanted, recorded) if wanted and recorded else wanted or recorded or 1

    def _choose_cases(self) -> list[int]:
        positions = [position for position, split in enumerate(self.dataset.splits) if split != "test"]
        if not positions:
            fix = "That split is kept for the promotion lane. Put some cases in `dev` or `train`."
            raise self.suite.section["dataset"].error("every case is in the `test` split", fix)
        # By a hash of the id, so that the order depends on the seed and not on the file.
        seed, ids = f"{self.settings.seed}:", self.dataset.ids
        return sorted(positions, key=lambda at: blake2b((seed + ids[at]).encode(), digest_size=8).digest())

    def _validate_cases(self) -> dict[int, tuple[str, ...]]:
        names: dict[int, tuple[str, ...]] = {}
        shared: dict[tuple[str, ...], tuple[str, ...]] = {}
        for position in sorted(self.order):
            found = self._validate(self.dataset[position], position)
            names[position] = shared.setdefault(found, found)
        for criterion in self.checklist.unused():
            raise criterion.section["where"].error(
                f"the check {criterion.name!r} applies to no case",
                "Compare its `where` with the cases' metadata.",
            )
        return names

    def _validate(self, case: Case, position: int) -> tuple[str, ...]:
        try:
            if self.redactor.text(case.id) != case.id:
                raise InputError(
                    "", "its id holds a secret or matches `redact`", "Ids are kept as they are: change it."
                )
            for target in self.arms.values():
                target.validate(case.input)
            return self.checklist.validate(case)
        except InputError as error:
            problem = f"case {case.id!r}: {error.problem}" + (f" (at {error.where})" if error.where else "")
            raise InputError(self.dataset.where(position), problem, error.fix) from None

    def _require_prices(self) -> None:
        if self.budget_usd is None:
            return
        for target in self.arms.values():
            for each in (target, *target.fallbacks):
                if each.live and not each.has_price:
                    raise each.section.error(
                        f"{each.label} has no price, so no budget can hold it", each.price_hint
                    )


def _dataset_of(suite: Suite) -> Dataset:
    section = suite.section["dataset"]
    if isinstance(section.raw, str | PathLike):
        return load_dataset(section.path())
    if isinstance(section.raw, dict):
        given = section.parse(DatasetSettings)
        return load_dataset(section["path"].path(), Columns(given.input, given.expected, given.id))
    return inline_dataset(suite.document, section.keys) if suite.document else dataset_from(section.raw)
