"""`junit.xml`, which is green exactly when the run exits 0."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gatewright.core.load import PhaseFigures
from gatewright.core.result import ExitCode
from gatewright.core.text import shortened
from gatewright.reports.escaping import one_line, visible
from gatewright.reports.outline import MAX_SENTENCE, Outline
from gatewright.reports.tables import Table, gate_row


class _Test(NamedTuple):
    """`fault` is the tag that turns it red, if any."""

    group: str
    name: str
    fault: str | None
    message: str
    detail: str = ""


def junit_xml(outline: Outline) -> bytes:
    result, tests = outline.result, list(_tests(outline))
    # Test viewers show little but names.
    name = _attribute(f"{result.name} [{result.evidence.kind}]" if result.evidence else result.name)
    totals = {
        "tests": str(len(tests)),
        "failures": str(sum(test.fault == "failure" for test in tests)),
        "errors": str(sum(test.fault == "error" for test in tests)),
        "time": f"{result.duration_s:.3f}",
    }
    root = Element("testsuites", {"name": "gatewright", **totals})
    suite = SubElement(root, "testsuite", {"name": name, **totals, "skipped": "0"})
    if basis := result.evidence:
        properties = SubElement(suite, "properties")
        for key, value in {
            "evidence": basis.kind,
            "commit": basis.commit or "",
            "dirty": str(basis.dirty).lower(),
        }.items():
            SubElement(properties, "property", name=key, value=_attribute(value))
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
    banner = str(outline.banner or "")
    detail = "\n".join(filter(None, [banner, outline.warning, *outline.other_reasons, outline.evidence]))
    yield _Test("run", "verdict", fault, f"{result.outcome}: {outline.why}", detail)
    for gate in result.gates:
        _, state, value, needs = gate_row(gate).cells
        gate_fault = None if gate.passed else fault if gate.passed is False else fault and "error"
        yield _Test("gates", gate.title, gate_fault, f"{state}: {value}; needs {needs}")
    if outline.load:
        yield from _phases(result.phases, outline.load.phases, fault)
        yield from _compared_phases(outline.load.compared)
    # Against a baseline or under load, one bad answer may be noise. Otherwise it is a failed test.
    if result.exit_code == ExitCode.REJECTED and not (result.comparison or result.load):
        for example in outline.highlights.examples:
            quotes = (f"{name}: {shortened(text, MAX_SENTENCE)}" for name, text in example.texts.items())
            yield _Test("cases", example.case.id, "failure", example.fault, "\n".join(quotes))


def _phases(phases: list[PhaseFigures], figures: Table, fault: str | None) -> Iterator[_Test]:
    """A phase's own test is of whether it measured the app. Its gates are tests of their own."""
    for phase, (cells, _) in zip(phases, figures.rows, strict=False):
        said = _spelled_out(figures.header, cells)
        unmeasured = phase.bottleneck or not phase.requests
        yield _Test("phases", phase.name, fault and "error" if unmeasured else None, phase.bottleneck or said)


def _compared_phases(tables: list[Table]) -> Iterator[_Test]:
    """These only inform: the verdict and the gates decide."""
    lines: dict[str, list[str]] = {}
    for table in tables:
        for (phase, *cells), _ in table.rows:
            lines.setdefault(phase, []).append(_spelled_out(table.header[1:], cells))
    for phase, said in lines.items():
        yield _Test("phases", phase, None, "\n".join(said))


def _spelled_out(header: Sequence[str], cells: Sequence[str]) -> str:
    return "; ".join(f"{name}: {cell}" for name, cell in zip(header, cells, strict=True) if cell)


def _fault(exit_code: ExitCode) -> str | None:
    """A failure is a finding about the candidate; an error is a run that could not tell."""
    if exit_code == ExitCode.OK:
        return None
    return "failure" if exit_code in (ExitCode.REJECTED, ExitCode.HELD) else "error"


def _attribute(text: str) -> str:
    return one_line(shortened(text, MAX_SENTENCE))
