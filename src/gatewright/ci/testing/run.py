"""One run: builds in dependency order, then each layer of each service."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from gatewright.ci.pipeline import LAYERS, Pipeline, TestSettings
from gatewright.ci.testing import folder
from gatewright.ci.testing.bench import Bench
from gatewright.ci.testing.coverage import MergedCoverage
from gatewright.ci.testing.junit import merged_junit
from gatewright.ci.testing.report import BUILD, DOCS, Counts, Lane, StepResult, TestReport, worst
from gatewright.ci.testing.tree import has_edits, is_clean
from gatewright.core.errors import InputError, did_you_mean
from gatewright.core.result import ExitCode
from gatewright.files.text import shown
from gatewright.files.writing import replace_text

_EXIT_CODES = {"passed": ExitCode.OK, "failed": ExitCode.REJECTED, "blocked": ExitCode.INSUFFICIENT}
_Planned = tuple[str, str, TestSettings]


def run_tests(
    pipeline: Pipeline,
    services: list[str] | None,
    layers: list[str] | None,
    out: Path,
    *,
    docs: bool = False,
    notes: Sequence[str] = (),
    on_step: Callable[[StepResult], None] = lambda _: None,
) -> TestReport:
    """None stands for all services, or all layers. What they need is built, and not tested."""
    folder.clear(out, pipeline)
    chosen = _chosen(pipeline, services, layers)
    plan = list(_plan(pipeline, chosen, layers))
    commit = pipeline.git.commit("HEAD")
    report = TestReport(
        exit_code=ExitCode.INTERRUPTED,
        reasons=["The run was interrupted."],
        commit=commit,
        clean=bool(commit) and is_clean(pipeline),
        pipeline_digest=pipeline.digest,
        services=chosen,
        layers=layers if layers and set(layers) != set(LAYERS) else None,
    )
    bench = Bench(pipeline, out, pipeline.redactor(), MergedCoverage(pipeline.folder), notes=list(notes))
    service = layer = DOCS
    try:
        if docs:
            from gatewright.ci.testing.docs import docs_step

            report.steps.append(docs_step(pipeline, out))
            on_step(report.steps[0])
        for service, layer, settings in plan:
            step = _unbuilt(pipeline, service, layer, report.steps) or bench.run(service, layer, settings)
            report.steps.append(step)
            on_step(step)
        report.exit_code, report.reasons = _EXIT_CODES[worst(report.steps)], _reasons(report.steps)
    except KeyboardInterrupt:
        report.steps.append(StepResult(service=service, layer=layer, status="blocked", reason="interrupted"))
    report.clean = report.clean and pipeline.git.commit("HEAD") == commit and not has_edits(pipeline)
    _finish(report, bench)
    return report


def _chosen(pipeline: Pipeline, services: list[str] | None, layers: list[str] | None) -> list[str]:
    known = pipeline.settings.services
    for name in set(services or ()).difference(known):
        raise InputError(shown(pipeline.file), f"there is no service {name!r}", did_you_mean(name, known))
    present = {layer for service in known.values() for layer in service.tests}
    for layer in set(layers or ()).difference(present):
        raise InputError("--layer", f"no service has {layer!r} tests", did_you_mean(layer, present))
    if services is None and not present:
        raise InputError(shown(pipeline.file), "no service has tests", "Add `tests: {unit: {run: ...}}`.")
    return [name for name in pipeline.in_build_order(known) if services is None or name in services]


def _plan(pipeline: Pipeline, chosen: list[str], layers: list[str] | None) -> Iterator[_Planned]:
    services = pipeline.settings.services
    tested = [name for name in chosen if not layers or not set(layers).isdisjoint(services[name].tests)]
    for name in pipeline.in_build_order(tested):
        if not (home := pipeline.folder_of(name)).is_dir():
            raise pipeline.section["services"][name]["dir"].error(f"there is no folder {shown(home)}")
        if build := services[name].build:
            yield name, BUILD, TestSettings(run=build, timeout=services[name].build_timeout)
    for layer in LAYERS:
        for name in tested if not layers or layer in layers else ():
            if settings := services[name].tests.get(layer):
                yield name, layer, settings


def _unbuilt(pipeline: Pipeline, service: str, layer: str, done: Sequence[StepResult]) -> StepResult | None:
    """Tests of what an earlier build left behind would say nothing about this code."""
    needed = pipeline.in_build_order([service])
    for step in done:
        if step.layer == BUILD and step.status != "passed" and step.service in needed:
            reason = f"{step.service} was not built"
            return StepResult(service=service, layer=layer, status="blocked", reason=reason)
    return None


def _reasons(steps: Sequence[StepResult]) -> list[str]:
    faults = sorted((step for step in steps if step.status != "passed"), key=lambda s: s.status != "failed")
    if faults:
        return [f"{step.name} {step.status}: {step.reason}." for step in faults]
    if [step.layer for step in steps] == [DOCS]:
        return ["Only documentation has changed, and it passed its check."]
    tested = dict.fromkeys(step.service for step in steps if step.layer != BUILD)
    return [f"The tests of {', '.join(tested)} passed." if tested else "There was no test to run."]


def _finish(report: TestReport, bench: Bench) -> None:
    pipeline, out = bench.pipeline, bench.out
    for layer in (DOCS, BUILD, *LAYERS):
        if steps := [step for step in report.steps if step.layer == layer]:
            cases = list(chain.from_iterable(bench.cases.get(step.name, ()) for step in steps))
            names, seconds = [step.service for step in steps], round(sum(step.seconds for step in steps), 3)
            report.lanes[layer] = Lane(worst(steps), names, Counts.of(cases) if cases else None, seconds)
    untested = [name for name in report.services if not pipeline.settings.services[name].tests]
    report.notes = [*map(bench.redactor.text, bench.notes), *(f"{name} has no tests." for name in untested)]
    report.coverage = bench.coverage.total
    if report.coverage:
        replace_text(out / folder.COVERAGE, bench.redactor.text(bench.coverage.lcov()))
    merged = merged_junit((step, bench.cases.get(step.name, [])) for step in report.steps)
    replace_text(out / folder.JUNIT, merged)
    folder.write_report(report, out)
    if not out.resolve().is_relative_to(folder.kept_runs(pipeline)):
        folder.write_report(report, folder.new_folder(pipeline))
