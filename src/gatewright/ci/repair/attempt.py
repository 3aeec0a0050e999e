"""One attempt at a repair: whether to try, the command, and the proof."""

import shutil
from os.path import relpath
from pathlib import Path

from gatewright.ci.changes import find_changes
from gatewright.ci.pipeline import Pipeline, RepairSettings
from gatewright.ci.repair.branch import MARK, Branch, branch_name, on_new_branch
from gatewright.ci.repair.guard import inline_tests, is_protected, lost_test
from gatewright.ci.repair.pull_request import open_pull_request
from gatewright.ci.steps import run_step
from gatewright.ci.testing import TestReport, run_tests
from gatewright.ci.testing.folder import JUNIT, new_folder, write_log
from gatewright.ci.testing.junit import read_junit
from gatewright.ci.testing.report import DOCS, Case, Repair
from gatewright.ci.testing.tree import has_edits
from gatewright.core.errors import GatewrightError
from gatewright.core.result import ExitCode
from gatewright.core.text import shortened, well_formed
from gatewright.files.text import read_text
from gatewright.files.writing import replace_text
from gatewright.suite.ci_event import current_event

_GIT_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN", "CI_JOB_TOKEN")


def repair(pipeline: Pipeline, settings: RepairSettings, failed: TestReport, out: Path, into: Path) -> Repair:
    """`out` holds the run that `failed`, and `into` gets the evidence of the repair."""
    if reason := _why_not(pipeline, settings, failed):
        return Repair("skipped", reason)
    # Ignored by git, wherever `out` is.
    scratch = new_folder(pipeline)
    try:
        with on_new_branch(pipeline, str(failed.commit)) as branch:
            subject = "Mend " + ", ".join(step.name for step in failed.steps if step.status == "failed")
            subject = shortened(subject, 100)
            fault = _mend(branch, settings, failed, out, scratch, subject)
            fault = fault or _disproof(pipeline, failed, out, scratch)
            branch.kept = not fault
    finally:
        if scratch.exists():
            shutil.move(scratch, into)
    if fault:
        return Repair("discarded", fault)
    try:
        address = open_pull_request(branch, subject, failed.reasons)
    except GatewrightError as error:
        return Repair(
            "kept", f"it is on {branch.name}, without a pull request: {error.problem}.", branch.name
        )
    return Repair("kept", f"see {address}", branch.name, address)


def _why_not(pipeline: Pipeline, settings: RepairSettings, failed: TestReport) -> str | None:
    if DOCS in failed.lanes:
        return "no test has failed."
    if (event := current_event()) and not event.trusted:
        return f"this job is not trusted: {event.distrust}."
    if not (failed.commit and failed.clean):
        return "there are changes that are not committed."
    if MARK in pipeline.git.run("log", f"--max-count={settings.recent}", "--format=%B", "HEAD", "--"):
        return f"one of the last {settings.recent} commits is a repair already."
    name = branch_name(failed.commit)
    if pipeline.git.commit(f"refs/heads/{name}") or pipeline.git.commit(f"refs/remotes/origin/{name}"):
        return f"this commit has one already, on {name}."
    return None


def _mend(
    branch: Branch, settings: RepairSettings, failed: TestReport, out: Path, scratch: Path, subject: str
) -> str | None:
    """Runs the command and commits its work. Returns what is wrong with that, if anything."""
    pipeline, redactor = branch.pipeline, branch.pipeline.redactor()
    steps = [step for step in failed.steps if step.status == "failed"]
    sections = (
        "\n".join([f"{step.name}: {step.reason}", *step.failures, read_text(out / str(step.log))])
        for step in steps
    )
    replace_text(log := scratch / "failure.log", "\n\n".join(sections))
    variables = {"GATEWRIGHT_FAILURE_LOG": str(log)} | dict.fromkeys(_GIT_TOKENS, "")
    ignored = branch.ignored_files()
    step = run_step(settings.run, pipeline.folder, redactor, timeout=settings.timeout, variables=variables)
    write_log(scratch / "command.log", step.log)
    span = (branch.base, branch.commit(subject))
    patch = branch.git.run("diff", "--text", "--no-ext-diff", "--no-color", *span)
    replace_text(scratch / "change.patch", redactor.text(patch))
    unseen = [file for file in branch.ignored_files() - ignored if not file.name.startswith(".")]
    if planted := [file for file in unseen if is_protected(pipeline, file.name)]:
        for file in planted:
            file.unlink()  # lest it rule the next run too
        return f"it added {planted[0].name}, which git ignores, to the tests or their settings."
    if not step.passed:
        return f"its command {step.ending}."
    if not patch:
        return "its command changed nothing."
    for name in branch.git.names("diff", "--name-only", "--no-renames", *span):
        old, new = (branch.git.answer("cat-file", "blob", f"{commit}:{name}") or "" for commit in span)
        near = relpath(branch.git.folder / name, pipeline.folder)
        if is_protected(pipeline, near) or inline_tests(old) != inline_tests(new):
            return f"it changed {near}, which holds tests or their settings."
    added = "\n".join(line for line in patch.split("\n") if line.startswith("+"))
    return None if redactor.text(added) == well_formed(added) else "it wrote a secret into the code."


def _disproof(pipeline: Pipeline, failed: TestReport, out: Path, scratch: Path) -> str | None:
    """Runs the same tests again, and those of whatever else the repair reaches."""
    services = [*failed.services, *find_changes(pipeline, failed.commit).services]
    again = run_tests(pipeline, services, failed.layers, scratch)
    if again.exit_code == ExitCode.INTERRUPTED:
        raise KeyboardInterrupt
    if again.exit_code != ExitCode.OK:
        return f"with it, {again.reasons[0]}"
    if has_edits(pipeline):
        return "the tests changed the files that they ran on."
    lost = lost_test(_named_tests(pipeline, failed, out), _named_tests(pipeline, again, scratch))
    return f"with it, this test no longer runs: {lost.title}" if lost else None


def _named_tests(pipeline: Pipeline, report: TestReport, out: Path) -> list[Case]:
    """Without the cases that stand for a whole step."""
    steps = {(step.service, step.layer) for step in report.steps}
    cases = read_junit(out / JUNIT, pipeline.redactor())
    return [case for case in cases if (case.group, case.name) not in steps]
