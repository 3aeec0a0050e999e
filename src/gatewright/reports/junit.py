"""`junit.xml`, which is green exactly when the run exits 0."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gatewright.core.result import ExitCode
from gatewright.core.text import shortened
from gatewright.reports.escaping import one_line, visible
from gatewright.reports.outline import MAX_SENTENCE, Outline
from gatewright.reports.tables import gate_row


class _Test(NamedTuple):
    """`fault` is the tag that turns it red, if any."""

    group: str
    name: str
    fault: str | None
    message: str
    detail: str = ""


def junit_xml(outline: Outline) -> bytes:
    result, tests = outline.result, list(_tests(outline))
    name = _attribute(result.name)
    totals = {
        "tests": str(len(tests)),
        "failures": str(sum(test.fault == "failure" for test in tests)),
        "errors": str(sum(test.fault == "error" for test in tests)),
        "time": f"{result.duration_s:.3f}",
    }
    root = Element("testsuites", {"name": "gatewright", **totals})
    suite = SubElement(root, "testsuite", {"name": name, **totals, "skipped": "0"})
    for test in tests:
        element = SubElement(suite, "testcase", classname=f"{name}.{test.group}", name=_attribute(test.name))
        attributes = {"message": _attribute(test.message)} if test.fault else {}
        text = f"{shortened(test.message, MAX_SENTENCE)}\n{test.detail}".strip()
        SubElement(element, test.fault or "system-out", attributes).text = visible(text)
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _tests(outline: Outline) -> Iterator[_Test]:
    result = outline.result
    fault = _fault(result.exit_code)
    detail = "\n".join(filter(None, [outline.warning, *outline.other_reasons, outline.evidence]))
    yield _Test("run", "verdict", fault, f"{result.outcome}: {outline.why}", detail)
    for gate in result.gates:
        _, state, value, needs = gate_row(gate).cells
        gate_fault = None if gate.passed else fault if gate.passed is False else fault and "error"
        yield _Test("gates", gate.title, gate_fault, f"{state}: {value}; needs {needs}")
    # Against a baseline, one case that got worse may be noise. Without one, it is a failed test.
    if result.exit_code == ExitCode.REJECTED and not result.comparison:
        for example in outline.highlights.examples:
            quotes = (f"{name}: {shortened(text, MAX_SENTENCE)}" for name, text in example.texts.items())
            yield _Test("cases", example.case.id, "failure", example.fault, "\n".join(quotes))


def _fault(exit_code: ExitCode) -> str | None:
    """A failure is a finding about the candidate; an error is a run that could not tell."""
    if exit_code == ExitCode.OK:
        return None
    return "failure" if exit_code in (ExitCode.REJECTED, ExitCode.HELD) else "error"


def _attribute(text: str) -> str:
    return one_line(shortened(text, MAX_SENTENCE))
