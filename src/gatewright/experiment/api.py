"""`evaluate` and `evaluate_async`: a suite written in Python."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from os import PathLike
from pathlib import Path
from typing import Any

from gatewright.core.result import Result
from gatewright.experiment.outcome import Outcome
from gatewright.experiment.run import Experiment, RunOptions
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.suite.settings import Suite

Cases = str | PathLike[str] | Iterable[Any]
App = Callable[..., Any] | Mapping[str, Any] | str
Checks = Sequence[Callable[..., Any] | Mapping[str, Any] | str]
_RUN_OPTIONS = ("db", "lane", "early_stop", "reason", "resume", "cache", "ray")


def evaluate(
    dataset: Cases,
    candidate: App | None = None,
    baseline: App | None = None,
    checks: Checks = (),
    **settings: Any,
) -> Result:
    """Run `candidate`, and `baseline` if there is one, on every case, and decide.

    A target is a function of the input, or a mapping as in a suite. A check is a function of
    `(output, case)`, a name or a mapping. `settings` are a suite's other keys, and the options of
    `gatewright run`. Raises `InputError` before any call if something is invalid.
    """
    experiment = _experiment(dataset, candidate, baseline, checks, settings, None)
    running = _start(experiment)
    try:
        return _result(running.result())
    except KeyboardInterrupt:
        experiment.interrupt()
        wait([running])
        raise


async def evaluate_async(
    dataset: Cases,
    candidate: App | None = None,
    baseline: App | None = None,
    checks: Checks = (),
    **settings: Any,
) -> Result:
    """As `evaluate`. Async functions run on the caller's event loop, so they can use its clients."""
    experiment = _experiment(dataset, candidate, baseline, checks, settings, asyncio.get_running_loop())
    running = asyncio.wrap_future(_start(experiment))
    try:
        return _result(await asyncio.shield(running))
    except asyncio.CancelledError:
        experiment.interrupt()
        await asyncio.wait([running])
        raise


def _experiment(
    dataset: Cases,
    candidate: App | None,
    baseline: App | None,
    checks: Checks,
    settings: dict[str, Any],
    loop: asyncio.AbstractEventLoop | None,
) -> Experiment:
    out = settings.pop("out", None)
    options = {name: settings.pop(name) for name in _RUN_OPTIONS if name in settings}
    arms = {name: app for name, app in (("baseline", baseline), ("candidate", candidate)) if app is not None}
    if isinstance(several := settings.get("candidates"), Mapping):
        settings["candidates"] = {name: _target(app) for name, app in several.items()}
    data = {
        "dataset": dataset,
        **{name: _target(app) for name, app in arms.items()},
        "checks": list(checks) if isinstance(checks, list | tuple) else [checks],
        **settings,
    }

    def load(environment: Environment) -> Suite:
        return Suite.parse(Section.of(data, "evaluate()", Path.cwd(), environment), environment)

    return Experiment(load, Path.cwd(), RunOptions(out=out and Path(out), app_loop=loop, **options))


def _target(app: App) -> dict[str, Any]:
    return dict(app) if isinstance(app, Mapping) else {"python": app}


def _start(experiment: Experiment) -> Future[Outcome]:
    """On a thread, because the caller's may be running an event loop already, as in a notebook."""
    pool = ThreadPoolExecutor(1, "gatewright-run")
    running = pool.submit(copy_context().run, experiment.run)
    pool.shutdown(wait=False)
    return running


def _result(outcome: Outcome) -> Result:
    if outcome.error:
        raise outcome.error
    return outcome.result
