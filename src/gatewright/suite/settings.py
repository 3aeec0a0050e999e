"""The top level of a suite. Targets and checks validate their own parts."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from gatewright.core.errors import InputError
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.files.text import shown
from gatewright.files.yaml import Document, load_yaml
from gatewright.policy import Policy
from gatewright.suite.environment import Environment
from gatewright.suite.fail_on_regression import FailOnRegression, StableAfter
from gatewright.suite.gates import Gates
from gatewright.suite.lanes import Dollars, LaneOverrides, Repeats
from gatewright.suite.originals import require_unchanged
from gatewright.suite.patterns import compile_mask
from gatewright.suite.review import ReviewSettings
from gatewright.suite.section import Section, Settings

MAX_CONCURRENCY = 10_000
MAX_CANDIDATES = 20


class DatasetSettings(Settings):
    path: str = Field(description="The file of cases, unless they are in Langfuse.")
    input: str | list[str] | None = Field(None, description="The column, or columns, of the input.")
    expected: str | None = Field(None, description="The column of the expected answer.")
    id: str | None = Field(None, description="The column of the id.")
    sheet: str | None = Field(None, description="In a workbook, the sheet that holds the cases.")


class HostedDatasetSettings(Settings):
    langfuse: str = Field(description="In place of `path`: the dataset's name in Langfuse.")
    version: str | None = Field(None, description="A time, as in 2026-11-30T14:05:00Z. Default: now.")


class SuiteSettings(Settings):
    name: str | None = Field(None, description="Names the suite in reports. Default: its folder.")
    dataset: Any = Field(
        description="A file, a list of cases, {path, input, expected, id} or {langfuse, version}."
    )
    baseline: Any = Field(None, description="The version in production.")
    candidate: Any = Field(None, description="The version that you want to release.")
    candidates: dict[str, Any] | None = Field(None, description="Several versions, by name, to rank.")
    checks: list[Any] | None = Field(None, description="How each answer is scored.")
    repeats: Repeats | None = Field(
        None, description="Trials per case and arm. Default: 1, or as many as a recording has."
    )
    concurrency: int = Field(8, ge=1, le=MAX_CONCURRENCY, description="Trials in flight at once.")
    timeout: float = Field(60, gt=0, description="Seconds for each attempt, from start to last byte.")
    retries: Annotated[int, Field(ge=0, le=100)] | None = Field(
        None, description="Transport retries. Default: 3, and more for rate limits while other calls succeed."
    )
    budget_usd: Dollars | None = Field(None, description="A ceiling on a run's spend.")
    measure_reliability: bool = Field(False, description="Count outages against the target.")
    seed: int = Field(0, ge=0, description="Fixes the order of cases and the bootstrap.")
    gates: Gates = Field({}, description="A minimum, or {max: ...}, for each metric.")
    policy: Policy = Field(Policy(), description="The margins of the verdict.")
    fail_on_regression: FailOnRegression = Field(True, description="Whether a drop in quality is exit 1.")
    stable_after: StableAfter = Field(StableAfter(), description="What `when-stable` waits for.")
    lanes: LaneOverrides | None = Field(None, description="Overrides of the lanes' sizes and budgets.")
    load: Any = Field(None, description="For `gatewright load`: test users, and the phases of the load.")
    langfuse: Any = Field(None, description="Export to Langfuse: {required: true or false}.")
    otlp: Any = Field(None, description="Export traces to an OpenTelemetry receiver.")
    review: ReviewSettings = Field(ReviewSettings(), description="What people are asked of an answer.")
    monitor: Any = Field(None, description="For `gatewright monitor`: objectives, sources and alerts.")
    redact: list[str] = Field([], description="Regular expressions for text that must not be kept.")
    copied_from: dict[str, str] = Field({}, description="Imported files, which must not change unnoticed.")


@dataclass(frozen=True)
class Suite:
    section: Section
    settings: SuiteSettings
    environment: Environment
    document: Document | None = None

    @classmethod
    def load(cls, path: Path, environment: Environment) -> "Suite":
        if not path.exists():
            raise InputError(
                shown(path), "there is no such suite", "Check the path, or write one: gatewright init"
            )
        document = load_yaml(path)
        return cls.parse(
            Section(document.data, document, path.parent.absolute(), environment), environment, document
        )

    @classmethod
    def parse(cls, section: Section, environment: Environment, document: Document | None = None) -> "Suite":
        if section.raw is None:
            raise section.error("the suite is empty", "`gatewright init` writes one to start from.")
        settings = section.parse(
            SuiteSettings,
            untouched=(
                "dataset",
                "baseline",
                "candidate",
                "candidates",
                "checks",
                "load",
                "langfuse",
                "otlp",
                "monitor",
            ),
        )
        environment.patterns += map(compile_mask, section["redact"])
        require_unchanged(section["copied_from"], settings.copied_from)
        return cls(section, settings, environment, document)

    @property
    def arms(self) -> dict[str, Section]:
        """Each arm's target, the baseline first."""
        section, several = self.section, self.settings.candidates
        baseline = {BASELINE: section[BASELINE]} if BASELINE in section.raw else {}
        if several is None:
            if CANDIDATE not in section.raw:
                raise section.error("`candidate` is missing", "Add the version that you want to release.")
            return baseline | {CANDIDATE: section[CANDIDATE]}
        if CANDIDATE in section.raw or not baseline or not 1 < len(several) <= MAX_CANDIDATES:
            problem = f"`candidates` names 2 to {MAX_CANDIDATES} versions, and needs a `baseline`"
            raise section["candidates"].error(problem, "For a single version, use `candidate` in its place.")
        for name in several:
            if name in (BASELINE, CANDIDATE) or not re.fullmatch(r"[\w.+-]{1,60}", name):
                fix = "Use up to 60 letters, digits and hyphens, and neither `baseline` nor `candidate`."
                raise section["candidates"][name].error(f"a candidate cannot be named {name!r}", fix)
        return baseline | {name: section["candidates"][name] for name in several}

    @property
    def file(self) -> Path | None:
        return self.section.folder / Path(self.document.name).name if self.document else None

    @property
    def name(self) -> str:
        return self.settings.name or self.section.folder.resolve().name
