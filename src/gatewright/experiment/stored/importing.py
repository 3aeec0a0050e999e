"""A run that was made elsewhere, as in CI, from its artifacts into this store."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct, ValidationError, convert

from gatewright.core.basis import basis_of_run, strength
from gatewright.core.case import Case
from gatewright.core.errors import EvidenceError, InputError
from gatewright.core.result import Result
from gatewright.core.trial import CANDIDATE, Trial
from gatewright.experiment.stored.people import send_to_review
from gatewright.files.archive import unpack
from gatewright.files.json_data import JsonText
from gatewright.files.json_files import json_lines_records
from gatewright.files.limits import MB
from gatewright.files.text import read_text, shown
from gatewright.policy import ArmPlan, Rules
from gatewright.store import Database, Runs
from gatewright.store.transfer import Asked, take_in
from gatewright.suite.lanes import LANES, LOAD

MAX_UNPACKED_BYTES = 1024 * MB
_MAX_HEADER_BYTES = 32 * MB
_RESULT, _MANIFEST, _TRIALS = _NEEDED = ("result.json", "manifest.json", "trials.jsonl")
_RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}", re.ASCII)
_AS_WRITTEN = "Import the files of one run, whole and as it wrote them."
_Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
_ArmName = Annotated[str, Meta(pattern=r"^[\w.+-]{1,60}\Z")]
_T = TypeVar("_T")


class _Part(Struct):
    digest: str
    settings: dict[str, Any] = {}
    contents: dict[str, str] = {}


class _Parts(Struct):
    dataset: str
    targets: str
    checks: str
    lane: str | None


class _Manifest(Struct):
    """What later commands read of it. `rescore` opens `suite`, so that must be a file beside the store."""

    suite: Annotated[str, Meta(pattern=r"^[^/\\\x00]+\Z")] | None
    digest: _Digest
    fingerprint: _Digest
    terms: _Digest
    altered: bool
    early_stop: bool
    parts: _Parts
    arms: dict[_ArmName, _Part]
    arm_plans: dict[str, ArmPlan]
    repeats: dict[str, int]
    checks: dict[str, _Part]
    judges: list[str]
    rules: Rules
    trial_count: int


class _Opening(Struct):
    """What the first line of a case has besides its trial."""

    question: _Digest
    case: Case


@dataclass(frozen=True)
class Imported:
    """`added` is false if the store had the run already. `notes` tell of answers that await people."""

    run_id: str
    suite: str
    added: bool
    notes: list[str]


def import_run(path: Path, database: Database, name: str | None = None) -> Imported:
    """From a folder or a zip. Errors call it by `name`."""
    with _folder_of(path, name or shown(path)) as folder:
        result, manifest = _headers(folder)
        asked = _cases(folder / _TRIALS, manifest, manifest.pop("trial_count"))
        added = take_in(database, result, manifest, asked)
    run = Runs(database).get(result.run_id)
    if (run.manifest["digest"], run.result.arms) != (manifest["digest"], result.arms):
        problem = f"the store has other evidence under the id {result.run_id}"
        raise EvidenceError("", problem, "Evidence is never replaced. Import this into another store.")
    return Imported(result.run_id, result.name, added, send_to_review(run, run.result))


@contextmanager
def _folder_of(path: Path, name: str) -> Iterator[Path]:
    with TemporaryDirectory(prefix="gatewright-import-") as scratch:
        folder = path if path.is_dir() else Path(scratch)
        if folder != path:
            unpack(path, _NEEDED, folder, MAX_UNPACKED_BYTES, name)
        if absent := [each for each in _NEEDED if not (folder / each).is_file()]:
            raise InputError(name, f"this has no {absent[0]}", "Give a run's --out folder, or a zip of it.")
        try:
            yield folder
        except InputError as error:
            file = re.split(r"[/\\]", error.where)[-1]
            raise InputError(f"{name}/{file}", error.problem, error.fix) from None


def _headers(folder: Path) -> tuple[Result, dict[str, Any]]:
    written, manifest = (
        JsonText(read_text(folder / name, _MAX_HEADER_BYTES), name).value() for name in (_RESULT, _MANIFEST)
    )
    result = _typed(written, Result, _RESULT)
    if result.schema_version != 1:
        raise InputError(_RESULT, f"this has format {result.schema_version}", "Upgrade Gatewright.")
    if not (result.arms and isinstance(manifest, dict) and "fingerprint" in manifest):
        fix = "Import a run that called its targets: a static lane, a comparison or a false start has not."
        raise InputError(_RESULT, "this run has no answers of its own", fix)
    plan = _typed(manifest, _Manifest, _MANIFEST)
    bases = {name: arm.evidence for name, arm in plan.arm_plans.items()}
    manifest.pop("evidence", None)
    sound = {
        "run_id": _RUN_ID.fullmatch(result.run_id),
        "name": "\0" not in result.name,
        "lane": result.lane in (*LANES, LOAD) and result.lane == plan.parts.lane,
        "started_at": _is_time(result.started_at),
        "arms": CANDIDATE in result.arms
        and result.distinct_arms.keys() == plan.arms.keys() == plan.arm_plans.keys() == plan.repeats.keys()
        and all(arm.digest == plan.arms[name].digest for name, arm in result.distinct_arms.items()),
        "evidence": result.evidence == basis_of_run(bases)
        and all(arm.evidence == bases.get(name) for name, arm in result.distinct_arms.items()),
    }
    for field in (field for field, fits in sound.items() if not fits):
        raise InputError(_RESULT, f"`{field}` cannot be that of the run in {_MANIFEST}", _AS_WRITTEN)
    return result, manifest


def _is_time(text: str) -> bool:
    try:
        return datetime.fromisoformat(text).isoformat(timespec="seconds") == text and text.endswith("+00:00")
    except ValueError:
        return False


def _cases(file: Path, manifest: dict[str, Any], expected: int) -> Iterator[Asked]:
    questions, count = set(), 0
    opening: _Opening | None = None
    trials: dict[tuple[str, int], Trial] = {}
    for line, values in json_lines_records(file, nan_is_null=False):
        where, count = f"{_TRIALS}:{line}", count + 1
        trial = _typed(values, Trial, where)
        if opening is None or "case" in values:
            if opening:
                yield opening.question, opening.case, list(trials.values())
            opening, trials = _typed(values, _Opening, where), {}
            if opening.question in questions:
                raise InputError(where, "this case occurs twice", _AS_WRITTEN)
            questions.add(opening.question)
        if fault := _fault(trial, opening.case, manifest, trials):
            raise InputError(where, fault, _AS_WRITTEN)
        trials[trial.arm, trial.repeat] = trial
    if count != expected:
        raise InputError(_TRIALS, f"this has {count:,} trials, and the run had {expected:,}", _AS_WRITTEN)
    if opening:
        yield opening.question, opening.case, list(trials.values())


def _fault(
    trial: Trial, case: Case, manifest: dict[str, Any], earlier: dict[tuple[str, int], Trial]
) -> str | None:
    if trial.case_id != case.id:
        return "this trial does not follow its case"
    if trial.arm not in manifest["arms"] or not 0 <= trial.repeat < 2**31:
        return "the run has no such arm or repeat"
    basis = manifest["arm_plans"][trial.arm].get("evidence")
    if trial.browser and basis and strength(trial.browser.evidence) < strength(basis["kind"]):
        return f"this is a {trial.browser.evidence} trial, and the run claims {basis['kind']} evidence"
    if (trial.arm, trial.repeat) in earlier:
        return "this trial occurs twice"
    if trial.scores.keys() != trial.passed.keys():
        return "`scores` and `passed` are of different checks"
    scores = (score for score in (trial.quality, *trial.scores.values()) if score is not None)
    return None if all(0 <= score <= 1 for score in scores) else "a score is not between 0 and 1"


def _typed(values: Any, kind: type[_T], where: str) -> _T:
    try:
        return convert(values, kind)
    except ValidationError as error:
        raise InputError(where, f"this is not what a run writes: {error}", _AS_WRITTEN) from None
