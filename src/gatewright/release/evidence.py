"""The evidence that a release needs: the commit's tests, and whatever `release.require` lists."""

from collections.abc import Callable, Sequence

from gatewright.ci.testing import passed_for, run_tests
from gatewright.ci.testing.folder import new_folder
from gatewright.core.errors import did_you_mean
from gatewright.core.result import ExitCode
from gatewright.files.text import shown
from gatewright.release.refusal import Refusal
from gatewright.release.requirement import Requirement, Subject
from gatewright.release.settings import Setup
from gatewright.release.verdicts import RequiredVerdict

# By the key that marks an entry of `require`.
KINDS: dict[str, type[Requirement]] = {"suite": RequiredVerdict}


def requirements_of(setup: Setup) -> list[Requirement]:
    if setup.settings.require is None:
        return [RequiredVerdict(suite=guard.suite) for guard in setup.pipeline.settings.suites]
    requirements = []
    for section in setup.pipeline.section["release"]["require"]:
        if not (kind := next((KINDS[key] for key in section.raw if key in KINDS), None)):
            raise section.error("this names no evidence", f"Give it one of these keys: {', '.join(KINDS)}.")
        requirements.append(requirement := section.parse(kind))
        for name in set(requirement.services).difference(setup.services):
            problem = f"there is no service {name!r} with a `release`"
            raise section["services"].error(problem, did_you_mean(name, setup.services))
    return requirements


def proofs(requirements: Sequence[Requirement], subject: Subject) -> list[str]:
    released = {move.service for move in subject.moves}
    return [each.proof(subject) for each in requirements if released.intersection(each.services or released)]


def untested(services: Sequence[str], subject: Subject) -> list[str]:
    """Those that have tests, and no run of them that passed at this commit."""
    pipeline = subject.pipeline
    return [
        name
        for name in services
        if pipeline.settings.services[name].tests
        and not passed_for(pipeline, subject.commit, [name], subject.folders)
    ]


def require_tests(services: Sequence[str], subject: Subject, say: Callable[[str], None]) -> list[str]:
    """Runs those that have not passed yet. Returns lines for the release notes."""
    pipeline = subject.pipeline
    if pending := untested(services, subject):
        say(f"Testing {', '.join(pending)}")
        report = run_tests(pipeline, pending, None, out := new_folder(pipeline))
        if report.exit_code != ExitCode.OK:
            raise Refusal(" ".join(report.reasons), f"The logs are in {shown(out)}.", report.exit_code)
    settings = pipeline.settings.services
    return [f"{name}: {'tests passed' if settings[name].tests else 'has no tests'}" for name in services]
