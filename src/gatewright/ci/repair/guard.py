"""What a repair must leave alone: tests, and whatever decides which tests run and how."""

import re
from collections import Counter
from os.path import relpath

from gatewright.ci.paths import is_workspace_file, matches
from gatewright.ci.pipeline import Pipeline
from gatewright.ci.testing.report import Case

_TEST_WORD = re.compile(
    r"(?i:(?<![a-z])(tests?|testing|testdata|specs?|e2e|fixtures?|mocks?|snap(shots?)?|golden|cypress"
    r"|conftest)(?![a-z]))|\.feature$|[a-z](Tests?|Spec|IT)\."
)
_CONFIG = re.compile(
    r"(py|vi)test.*|(tox|nox).*|setup\.(cfg|py)|(site|user)customize\.py|(jest|karma|phpunit)\b.*"
    r"|.*\.(config|conf|setup|workspace)\.\w+|.*\.(pth|csproj|runsettings)|setupTests\..*"
    r"|(GNU)?[Mm]akefile|[Jj]ustfile|Rakefile|CMakeLists\.txt|Jenkinsfile|gatewright[.\w-]*\.(ya?ml|lock)"
)
# Rust, Vitest and doctest keep tests in the source file.
_INLINE_TESTS = re.compile(r"#\[(cfg\(test\)|(\w+::)?test\b)|import\.meta\.vitest")
_FILE_NAME = re.compile(r"\.([cm]?[jt]sx?|xml)$")
_DOCTEST = re.compile(r"^[ \t]*>>> .*(?:\n[ \t]*\S.*)*", re.MULTILINE)


def is_protected(pipeline: Pipeline, name: str) -> bool:
    """`name` is relative to the pipeline's folder. Hidden files are settings, and so are CI's."""
    parts = [part for part in name.split("/") if part != ".."]
    settings = pipeline.settings
    named = [pipeline.file.name, *(guard.suite for guard in settings.suites)]
    return (
        any(part.startswith(".") or _TEST_WORD.search(part) for part in parts)
        or bool(_CONFIG.fullmatch(parts[-1]))
        or is_workspace_file(parts[-1])
        or matches(name, [*named, *(settings.repair.protect if settings.repair else ())])
        or name in _named_in_commands(pipeline)
    )


def _named_in_commands(pipeline: Pipeline) -> set[str]:
    """Such as the script in `sh check.sh`."""
    return {
        relpath(pipeline.folder_of(name) / word, pipeline.folder)
        for name, service in pipeline.settings.services.items()
        for layer in service.tests.values()
        for word in re.split(r"""[\s"';&|<>()=]+""", layer.run)
    }


def inline_tests(source: str) -> list[str]:
    """By convention they stand last in their file."""
    first = _INLINE_TESTS.search(source)
    return _DOCTEST.findall(source) + ([source[first.start() :]] if first else [])


def lost_test(before: list[Case], after: list[Case]) -> Case | None:
    """A test that ran before the repair, and has not passed after it."""
    left = Counter((case.group, case.name) for case in after if case.state == "passed")
    for case in before:
        if case.state != "skipped" and not _stands_for_a_file(case):
            left[case.group, case.name] -= 1
            if left[case.group, case.name] < 0:
                return case
    return None


def _stands_for_a_file(case: Case) -> bool:
    """Runners report a file that does not load as one failed test, which is gone once it loads."""
    unloaded = case.message == "collection failure" or case.group == "Test suite failed to run"
    return case.state == "failed" and (unloaded or bool(_FILE_NAME.search(case.name)))
