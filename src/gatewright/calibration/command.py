"""One calibration, from a file to its figures and, where the judge was run, to the lock."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import convert, to_builtins

from gatewright.calibration.label_file import LabelFile
from gatewright.calibration.measuring import Calibration, LabelPair, measure
from gatewright.calibration.vocabulary import Vocabulary
from gatewright.checks import Checklist
from gatewright.core.errors import GatewrightError, InputError
from gatewright.core.redaction import Redactor
from gatewright.core.trust import Trust
from gatewright.curation.source import open_dataset
from gatewright.experiment.running.hosting import host_for
from gatewright.experiment.workspace import Workspace
from gatewright.files.lock import Lock
from gatewright.files.text import shown
from gatewright.suite.environment import Environment
from gatewright.suite.settings import Suite

if TYPE_CHECKING:
    from gatewright.experiment.running.execution import OnProgress

_NOT_RECORDED = "No trust was recorded: that takes running the judge, with --suite and an `output` column."
_NEGATED = "The check is negated. Here pass means that the rubric holds, as it does for the judge."


@dataclass(frozen=True)
class Options:
    suite: Path | None = None
    check: str | None = None
    pass_labels: Sequence[str] = ()
    fail_labels: Sequence[str] = ()
    cache: bool = False
    db: str | None = None
    on_progress: "OnProgress" = None


@dataclass(frozen=True)
class Recorded:
    """The judge that was run, what that took, and the lock in which it had `previous_trust`."""

    name: str
    model: str
    digest: str
    lock: str
    previous_trust: Trust | None
    calls: int
    cache_hits: int
    spent_usd: float | None


@dataclass(frozen=True)
class Findings:
    file: str
    calibration: Calibration
    left_out: dict[str, int] = field(default_factory=dict)
    recorded: Recorded | None = None
    notes: list[str] = field(default_factory=list)


def calibrate(path: Path, options: Options) -> Findings:
    """Its findings, and its errors, are redacted."""
    _refuse_idle_options(options)
    file = LabelFile(path)
    runs_judge = options.suite is not None and file.has_answers
    if not (runs_judge or file.has_judge):
        fix = "Add the judge's labels as `judge`, or give --suite and the answers as `output`."
        raise InputError(file.name, "there is no `judge` column, and no judge can be run", fix)
    environment = Environment(offline=not runs_judge)
    try:
        if options.suite:
            findings = _with_suite(file, Suite.load(options.suite, environment), options)
        else:
            vocabulary = Vocabulary.of_options(options.pass_labels, options.fail_labels)
            pairs = [entry.pair(vocabulary) for entry in file.entries]
            findings = Findings(file.name, measure(pairs), notes=[_NOT_RECORDED])
    except GatewrightError as error:
        raise error.redacted(environment.redactor().message) from None
    return _redacted(findings, environment.redactor())


def _refuse_idle_options(options: Options) -> None:
    if options.suite and (options.pass_labels or options.fail_labels):
        problem = "with --suite, the judge's `labels` and `threshold` say what passes"
        raise InputError("--pass-labels", problem, "Leave out --pass-labels and --fail-labels.")
    for name, value in (("--check", options.check), ("--cache", options.cache), ("--db", options.db)):
        if value and not options.suite:
            raise InputError(name, "this is for running a suite's judge", "Add --suite, or leave it out.")


def _with_suite(file: LabelFile, suite: Suite, options: Options) -> Findings:
    # Labels alone are measured without the HTTP client and the store, which are slow to import.
    from gatewright.calibration.exam import Exam
    from gatewright.calibration.judging import Sitting
    from gatewright.store import Writer
    from gatewright.store.cache import AnswerCache

    with Workspace(suite.section.folder, options.db) as workspace, ExitStack() as cleanup:
        checks = suite.section["checks"]
        checklist = Checklist(checks, host_for(suite, workspace, cleanup))
        exam = Exam(file, cleanup.enter_context(open_dataset(suite)), checklist, checks, options.check)
        notes = [_NEGATED] if exam.judge.negated else []
        if not file.has_answers:
            return Findings(file.name, measure(exam.pairs()), exam.left_out, None, [*notes, _NOT_RECORDED])
        sitting, cache = Sitting(exam, suite.settings), None
        if options.cache:
            # A reply that cannot be kept is only paid for again.
            writer = Writer(workspace.database, lambda _: None)
            cleanup.callback(writer.close)
            cache = AnswerCache(workspace.database, writer, suite.environment.redactor)
        calibration = measure(sitting.run(cache, options.on_progress))
    lock, model, redactor = Lock.beside(suite.section.folder), exam.judge.model, suite.environment.redactor()
    recorded = Recorded(
        name=redactor.text(exam.name),
        model=redactor.text(model.label),
        digest=exam.judge.digest,
        lock=shown(lock.path),
        previous_trust=exam.criterion.trust,
        calls=sitting.calls,
        cache_hits=cache.hits if cache else 0,
        spent_usd=sitting.budget.spent_usd,
    )
    _record(lock, recorded, calibration)
    notes += ["The file's `judge` column was not used."] if file.has_judge else []
    notes += [f"Judge: {note}." for note in model.notes]
    return Findings(file.name, calibration, exam.left_out, recorded, notes)


def _record(lock: Lock, judge: Recorded, calibration: Calibration) -> None:
    figures = {"kappa": calibration.kappa, "tpr": calibration.tpr, "tnr": calibration.tnr}
    entry = {
        "name": judge.name,
        "model": judge.model,
        "trust": calibration.trust.value,
        "unattended": calibration.unattended,
        "cases": calibration.cases,
        "invalid": calibration.invalid,
        **{name: value and round(value, 4) for name, value in figures.items()},
    }
    lock.put("judges", judge.digest, entry)


def _redacted(findings: Findings, redactor: Redactor) -> Findings:
    """Only what users and models wrote: a `redact` pattern must not reach the names of figures."""

    def clean(pair: LabelPair) -> LabelPair:
        return convert({key: redactor.data(value) for key, value in to_builtins(pair).items()}, LabelPair)

    found = findings.calibration
    found.disagreements = list(map(clean, found.disagreements))
    found.invalid_rows = list(map(clean, found.invalid_rows))
    for each in found.slices:
        each.key, each.value = redactor.text(each.key), redactor.text(each.value)
    findings.notes[:] = map(redactor.text, findings.notes)
    return findings
