"""Reads the JUnit reports of any runner, and merges them into one."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, indent, tostring

from gatewright.ci.steps import without_colour
from gatewright.ci.testing.report import Case, Counts, StepResult
from gatewright.core.errors import InputError
from gatewright.core.redaction import Redactor
from gatewright.core.text import shortened
from gatewright.files.text import read_text, shown
from gatewright.reports.escaping import one_line, visible

_FAULTS = ("failure", "error")
_SUITES = ("testsuite", "testsuites")
# GoogleTest and CTest say so in an attribute.
_NOT_RUN = frozenset({"notrun", "disabled", "skipped", "suppressed"})
_MAX_DETAIL_CHARS = 20_000


def parse_xml(text: str, path: Path) -> Element:
    if "<!ENTITY" in text:
        raise InputError(shown(path), "the report defines XML entities")
    try:
        return fromstring(text.lstrip())
    except ParseError as error:
        raise InputError(shown(path), f"the report is not whole XML ({error})") from None


def read_junit(path: Path, redactor: Redactor) -> list[Case]:
    root = parse_xml(read_text(path), path)
    if _tag(root) not in _SUITES:
        raise InputError(shown(path), "this is not a JUnit report")
    cases = list(_cases(root, redactor))
    # Some runners count a file that did not load, and list no test for it.
    claimed = any(_number(each, f"{fault}s") for each in root.iter() for fault in _FAULTS)
    if claimed and not Counts.of(cases).failed:
        cases.append(Case("", path.name, "failed", message="The report counts failures, and names none."))
    return cases


def _cases(root: Element, redactor: Redactor) -> Iterator[Case]:
    def clean(text: str | None) -> str:
        return shortened(redactor.text(without_colour(text or "")).strip(), _MAX_DETAIL_CHARS)

    for element in root.iter():
        faults = [child for child in element if _tag(child) in _FAULTS]
        if _tag(element) != "testcase" and not (faults and _tag(element) in _SUITES):
            continue
        group, name, seconds = clean(element.get("classname")), clean(element.get("name")), _number(element)
        marks = {element.get("status"), element.get("result"), *map(_tag, element)}
        if faults or marks & {"fail", "failed"}:
            message = clean(faults[0].get("message")) if faults else ""
            detail = clean("\n".join(fault.text or "" for fault in faults))
            yield Case(group, name, "failed", seconds, message or detail.partition("\n")[0], detail)
        else:
            yield Case(group, name, "skipped" if marks & _NOT_RUN else "passed", seconds)


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _number(element: Element, attribute: str = "time") -> float:
    try:
        number = float(element.get(attribute) or 0)
    except ValueError:
        return 0
    return number if 0 <= number < math.inf else 0


def merged_junit(steps: Iterable[tuple[StepResult, list[Case]]]) -> str:
    """A suite for each step. It is red exactly when the step did not pass."""
    root = Element("testsuites", name="gatewright")
    for step, cases in steps:
        suite = SubElement(root, "testsuite", name=step.name, time=f"{step.seconds:.3f}")
        for case in cases:
            _add(suite, case, {"failed": "failure", "skipped": "skipped"}.get(case.state))
        if not cases or (step.status != "passed" and not step.failures):
            whole = Case(step.service, step.layer, "failed", step.seconds, step.reason)
            _add(suite, whole, {"failed": "failure", "blocked": "error"}.get(step.status))
    for element in (root, *root):
        totals = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        element.attrib |= {name: str(len(list(element.iter(tag)))) for name, tag in totals.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add(suite: Element, case: Case, mark: str | None) -> None:
    names = {"classname": one_line(case.group), "name": one_line(case.name)}
    element = SubElement(suite, "testcase", names, time=f"{case.seconds:.3f}")
    if mark:
        SubElement(element, mark, message=one_line(case.message)).text = visible(case.detail)
